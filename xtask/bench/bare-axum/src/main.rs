//! `bare-axum PORT ROUTE JSON` answers each GET of that route with that JSON, and checks nothing.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let arguments: Vec<&'static str> = std::env::args().map(|argument| &*argument.leak()).collect();
    let [_, port, route, json] = arguments[..] else { panic!("usage: bare-axum PORT ROUTE JSON") };
    let router = Router::new().route(route, get(move || async move { ([(CONTENT_TYPE, "application/json")], json) }));
    axum::serve(TcpListener::bind(format!("127.0.0.1:{port}")).await?, router).await
}
