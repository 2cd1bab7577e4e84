//! The listener checks that both APIs share.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use tokio::io::AsyncWriteExt;

use crate::runner::{Checked, Cx, skip};
use crate::wire::{Request, connect};

/// A local address on which a listener bound to all interfaces answers, but one bound to 127.0.0.1 does not.
const OTHER_LOOPBACK: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);

pub async fn another_address_of_this_machine_is_not_served(cx: &Cx) -> Checked {
    let address = cx.endpoint().address;
    if address.ip() != Ipv4Addr::LOCALHOST || TcpListener::bind((OTHER_LOOPBACK, 0)).is_err() {
        return skip(format!("needs a host on 127.0.0.1, and {OTHER_LOOPBACK} as a second address of this machine"));
    }
    let other = SocketAddr::from((OTHER_LOOPBACK, address.port()));
    match tokio::time::timeout(cx.run.options.timeout, connect(other)).await {
        Ok(Ok(_)) => Err(cx.miss(format!("nothing to listen on {other}"), "a connection")),
        _ => Ok(()),
    }
}

/// Sends two incomplete copies of `request`, and disconnects after each: all but the last byte, then the first few
/// bytes.
pub async fn abandon(request: &Request) {
    let bytes = request.writes().concat();
    for length in [bytes.len() - 1, 10] {
        if let Ok(mut socket) = connect(request.address).await {
            let _ = socket.write_all(&bytes[..length]).await;
        }
    }
}
