//! Finds the OS user that owns a loopback socket. Only Linux gives this information to an unprivileged program.

use std::net::SocketAddr;

/// Returns the owner of the open socket that is bound to `local` and connected to `remote`. With no `remote`, looks for
/// a listening socket.
#[cfg(target_os = "linux")]
pub fn socket_owner(local: SocketAddr, remote: Option<SocketAddr>) -> Option<u32> {
    use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, recv, send, socket_with};

    // The layouts and numbers are those of sock_diag(7).
    const BY_FAMILY: u16 = 20;
    const REQUEST_BYTES: u32 = 72;
    const INET_TCP: [u8; 4] = [2, 6, 0, 0];
    const LISTENING: u8 = 10;
    let [kind, state, uid, inode] = [4, 17, 80, 84];

    let port = |end: Option<SocketAddr>| end.map_or(0, |end| end.port()).to_be_bytes();
    let address = |end| match end {
        Some(SocketAddr::V4(end)) => (u128::from(end.ip().to_bits()) << 96).to_be_bytes(),
        _ => [0; 16],
    };
    let header = [&REQUEST_BYTES.to_ne_bytes()[..], &BY_FAMILY.to_ne_bytes(), &1_u16.to_ne_bytes(), &[0; 8]].concat();
    let ends = [&port(Some(local))[..], &port(remote), &address(Some(local)), &address(remote)].concat();
    let (any_state, any_interface, no_cookie) = ([0xff; 4], [0; 4], [0xff; 8]);
    let request = [&header[..], &INET_TCP, &any_state, &ends, &any_interface, &no_cookie].concat();

    let kernel =
        socket_with(AddressFamily::NETLINK, SocketType::DGRAM, SocketFlags::CLOEXEC, Some(netlink::SOCK_DIAG)).ok()?;
    send(&kernel, &request, SendFlags::empty()).ok()?;
    let mut reply = [0; 512];
    recv(&kernel, &mut reply[..], RecvFlags::DONTWAIT).ok()?;
    let word = |at: usize| u32::from_ne_bytes([reply[at], reply[at + 1], reply[at + 2], reply[at + 3]]);
    // A closed socket has no inode and appears to belong to root. If the socket no longer exists, the kernel may return
    // a listener instead. Reject both cases.
    let is_it = reply[kind..].starts_with(&BY_FAMILY.to_ne_bytes())
        && word(inode) != 0
        && (reply[state] == LISTENING) == remote.is_none();
    is_it.then(|| word(uid))
}

#[cfg(not(target_os = "linux"))]
pub fn socket_owner(_local: SocketAddr, _remote: Option<SocketAddr>) -> Option<u32> {
    None
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::socket_owner;

    #[test]
    fn a_caller_that_has_closed_its_socket_is_no_one() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let caller = TcpStream::connect(server).unwrap();
        let (_accepted, client) = listener.accept().unwrap();
        assert_eq!(socket_owner(client, Some(server)), socket_owner(server, None));
        drop(caller);
        assert_eq!(socket_owner(client, Some(server)), None);
    }
}
