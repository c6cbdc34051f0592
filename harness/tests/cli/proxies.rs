//! Proxies that do not speak plain HTTP. Each is a mock on loopback, and the only way to the server's name.

use crate::{
    http_mock::{HttpMock, REMOTE, Reply},
    run::{LEGACY, Run, mcproof},
};
use pretty_assertions::assert_eq;
use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::mpsc,
    thread,
};

cases![an_https_proxy_is_spoken_to_within_tls, a_socks_proxy_carries_http_and_https, another_kind_is_refused];

fn ping_through(scheme: &str, port: u16) -> Run {
    let run = mcproof(&format!("replay a.yaml --revision {LEGACY}")).file("a.yaml", "steps: [ping]");
    run.env("ALL_PROXY", &format!("{scheme}://user:open-sesame@localhost:{port}"))
}

fn trusting(run: Run, pem: &str) -> Run {
    run.args(&["--ca-cert", "ca.pem"]).file("ca.pem", pem)
}

fn an_https_proxy_is_spoken_to_within_tls() {
    let (url, (proxy, pem)) = (format!("http://{REMOTE}/mcp"), HttpMock::secure());
    ping_through("https", proxy.port).at(&url).gives_up(&["TLS failed", "through the proxy localhost"]);
    assert_eq!(proxy.log().requests.len(), 0);

    trusting(ping_through("https", proxy.port), &pem).at(&url).exits(0);

    let ping = proxy.log().requests.into_iter().find(|request| request.is("ping")).unwrap();
    assert_eq!((&ping.target, ping.header("proxy-authorization").is_some()), (&url, true));
}

fn a_socks_proxy_carries_http_and_https() {
    let (plain, (secure, pem)) = (HttpMock::start(|_| Reply::Forward), HttpMock::secure());
    for (scheme, mock, usual_port) in [("http", &plain, 80), ("https", &secure, 443)] {
        let (port, heard) = socks_proxy_to(mock.port);
        trusting(ping_through("socks5", port), &pem).at(&format!("{scheme}://{REMOTE}/mcp")).exits(0);

        assert_eq!(heard.recv().unwrap(), format!("user open-sesame {REMOTE} {usual_port}"));
        let ping = mock.log().requests.into_iter().find(|request| request.is("ping")).unwrap();
        assert_eq!((ping.target.as_str(), ping.header("proxy-authorization")), ("/mcp", None));
    }
}

fn another_kind_is_refused() {
    let proxy = HttpMock::start(|_| Reply::Forward);
    let done = ping_through("socks4", proxy.port).at(&format!("http://{REMOTE}/mcp")).gives_up(&["a socks4:// proxy"]);
    assert_eq!((proxy.log().requests.len(), done.stderr.contains("sesame")), (0, false));
}

/// Joins every client to one local port, and tells the credentials and the destination that each gave.
fn socks_proxy_to(server: u16) -> (u16, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (sender, heard) = mpsc::channel();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let Ok(request) = socks_handshake(&mut client) else { continue };
            sender.send(request).ok();
            let server = TcpStream::connect(("127.0.0.1", server)).unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
            }
        }
    });
    (port, heard)
}

/// RFC 1928 with the passwords of RFC 1929, for a destination that is given by name.
fn socks_handshake(client: &mut TcpStream) -> io::Result<String> {
    let _methods = field_after(1, client)?;
    client.write_all(&[5, 2])?;
    let (user, password) = (field_after(1, client)?, field_after(0, client)?);
    client.write_all(&[1, 0])?;
    let (host, mut port) = (field_after(4, client)?, [0; 2]);

    client.read_exact(&mut port)?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(format!("{user} {password} {host} {}", u16::from_be_bytes(port)))
}

/// Skips some bytes, and reads a field that begins with its length.
fn field_after(skipped: usize, client: &mut TcpStream) -> io::Result<String> {
    let mut head = vec![0; skipped + 1];
    client.read_exact(&mut head)?;
    let mut field = vec![0; head[skipped].into()];
    client.read_exact(&mut field)?;
    Ok(String::from_utf8_lossy(&field).into())
}
