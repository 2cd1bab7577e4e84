//! A process of its own, since the limit of open files holds for all threads.
#![cfg(unix)]

use agentwire_clients::{Error, WinClaw};
use agentwire_spec::winclaw::TaskRequest;

#[tokio::test]
async fn a_lack_of_files_is_not_blamed_on_the_host() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let host = WinClaw::new(&listener.local_addr().unwrap().to_string()).unwrap();
    rlimit::Resource::NOFILE.set(3, 3).unwrap();
    let error = host.start(&TaskRequest::new("hello")).await.unwrap_err();
    assert!(matches!(&error, Error::Setup(cause) if cause.contains("(os error 24)")), "{error}");
}
