//! Starts the reference and the front's three listeners. The OpenBot listener opens and closes when the reference's
//! does.

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agentwire::{Host, Options};
use agentwire_conformance::{Ending, Launcher, Running};
use agentwire_spec::Api;
use agentwire_spec::control::{Control, ReadyLine};
use agentwire_spec::openbot::Discovery;
use anyhow::Result;
use futures_util::future::{BoxFuture, LocalBoxFuture};
use futures_util::{FutureExt, TryStreamExt};
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{Body, Call, Front, Moment, Port, Site, State};

/// The file that holds the port and token of the previous start.
const EARLIER: &str = "front.json";

impl Launcher for Front {
    fn launch<'a>(&'a self, folder: &'a Path, _: Duration) -> LocalBoxFuture<'a, Result<Box<dyn Running>>> {
        Box::pin(async move { Ok(Box::new(self.start(folder).await?) as Box<dyn Running>) })
    }
}

struct Started {
    ready: ReadyLine,
    host: Option<Host>,
    server: Arc<Server>,
}

struct Server {
    front: Front,
    state: Arc<State>,
    /// The token that closes OpenBot's listener, if that is open.
    openbot: tokio::sync::Mutex<Option<CancellationToken>>,
    tasks: TaskTracker,
}

impl Front {
    async fn start(&self, folder: &Path) -> Result<Started> {
        let options = Options::with_world(folder.join("reference"), self.world.clone());
        let host = Host::start(Options { hourly_limit: self.hourly_limit, ..options }).await?;
        let (winclaw, control) = (bind(Ipv4Addr::LOCALHOST, 0).await?, bind(Ipv4Addr::LOCALHOST, 0).await?);
        let behind = host.ready();
        let earlier = std::fs::read(folder.join(EARLIER)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let earlier = earlier.map(|(port, token)| Box::new(Site { port, token, ..Site::default() }));
        let site = Site { folder: folder.join("automation"), earlier, ..Site::default() };

        let mut ready = ReadyLine {
            automation_dir: self.apis.contains(&Api::OpenBot).then(|| site.folder.clone()),
            winclaw_url: self.apis.contains(&Api::WinClaw).then_some(format!("http://{}", winclaw.local_addr()?)),
            control: Some(Control {
                url: format!("http://{}", control.local_addr()?),
                ..behind.control.clone().expect("the reference has one")
            }),
            target: behind.target.clone(),
        };
        (self.announce)(&mut ready);
        let state = Arc::new(State {
            client: reqwest::Client::builder().no_proxy().build()?,
            behind,
            openbot_behind: Mutex::default(),
            site: Mutex::new(site),
            winclaw: winclaw.local_addr()?,
            memory: Mutex::default(),
            ended: CancellationToken::new(),
        });
        let (openbot, tasks) = Default::default();
        let server = Arc::new(Server { front: self.clone(), state, openbot, tasks });
        let started = Started { ready, host: Some(host), server: server.clone() };
        server.listen(winclaw, Port::Of(Api::WinClaw), server.state.ended.clone());
        server.listen(control, Port::Control, server.state.ended.clone());
        server.follow_the_reference().await?;
        let site = server.state.site();
        std::fs::write(folder.join(EARLIER), serde_json::to_vec(&(site.port, &site.token))?)?;
        Ok(started)
    }
}

async fn bind(address: Ipv4Addr, port: u16) -> io::Result<TcpListener> {
    TcpListener::bind((address, port)).await
}

impl Server {
    /// Opens or closes OpenBot's listener to match the reference's.
    async fn follow_the_reference(self: &Arc<Self>) -> Result<()> {
        let mut listening = self.openbot.lock().await;
        let behind = Discovery::read(self.state.behind.automation_dir.as_ref().expect("the reference has one")).ok();
        self.state.openbot_behind.lock().expect("no holder panics").clone_from(&behind);
        let mut site = self.state.site().clone();
        match (behind, listening.take()) {
            (Some(behind), None) => {
                (site.port, site.token) = (0, behind.token);
                (self.front.meddle)(Moment::Opening, &mut site)?;
                let closed = listening.insert(self.state.ended.child_token());
                let listener = bind(Ipv4Addr::LOCALHOST, site.port).await?;
                site.port = listener.local_addr()?.port();
                self.listen(listener, Port::Of(Api::OpenBot), closed.clone());
                if site.is_wide_open {
                    self.listen(
                        bind(Ipv4Addr::new(127, 0, 0, 2), site.port).await?,
                        Port::Of(Api::OpenBot),
                        closed.clone(),
                    );
                }
                site.discovery().publish(&site.folder)?;
                (self.front.meddle)(Moment::Published, &mut site)?;
                *self.state.site() = site;
            }
            (None, Some(closed)) => {
                closed.cancel();
                Discovery::withdraw(&site.folder)?;
                (self.front.meddle)(Moment::Closed, &mut site)?;
            }
            (_, unchanged) => *listening = unchanged,
        }
        Ok(())
    }

    fn listen(self: &Arc<Self>, listener: TcpListener, port: Port, closed: CancellationToken) {
        let server = self.clone();
        self.tasks.spawn(closed.clone().run_until_cancelled_owned(async move {
            while let Ok((socket, _)) = listener.accept().await {
                let _ = socket.set_nodelay(true);
                let each = server.clone();
                let service = service_fn(move |request| each.clone().answer(port, request));
                let connection = http1::Builder::new().serve_connection(TokioIo::new(socket), service);
                server.tasks.spawn(closed.clone().run_until_cancelled_owned(connection));
            }
        }));
    }

    fn answer(
        self: Arc<Self>,
        port: Port,
        request: http::Request<Incoming>,
    ) -> BoxFuture<'static, io::Result<http::Response<Outgoing>>> {
        async move {
            let (head, body) = request.into_parts();
            let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
            let (method, path, headers, state) = (head.method, head.uri.to_string(), head.headers, self.state.clone());
            let reply = (self.front.serve)(Call { port, method, path, headers, body, state, next: None }).await;
            if port == Port::Control {
                self.follow_the_reference().await.map_err(io::Error::other)?;
            }
            let mut response = http::Response::new(match reply.body {
                Body::Whole(bytes) => Full::new(bytes).map_err(io::Error::other).boxed_unsync(),
                Body::Stream(bytes) => StreamBody::new(bytes.map_ok(Frame::data)).boxed_unsync(),
                Body::HangUp => return Err(io::ErrorKind::ConnectionAborted.into()),
            });
            *response.status_mut() = reply.status.try_into().map_err(io::Error::other)?;
            *response.headers_mut() = reply.headers;
            Ok(response)
        }
        .boxed()
    }
}

type Outgoing = http_body_util::combinators::UnsyncBoxBody<bytes::Bytes, io::Error>;

impl Running for Started {
    fn ready(&self) -> &ReadyLine {
        &self.ready
    }

    fn end(&mut self, ending: Ending) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let Server { front, state, tasks, .. } = &*self.server;
            state.die();
            tasks.close();
            tasks.wait().await;
            if let (Some(host), Ending::Stop) = (self.host.take(), ending) {
                host.stop().await;
                let mut site = state.site();
                Discovery::withdraw(&site.folder)?;
                (front.meddle)(Moment::Stopped, &mut site)?;
            }
            Ok(())
        })
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        self.server.state.die();
    }
}
