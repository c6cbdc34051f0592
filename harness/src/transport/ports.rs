//! Local ports: a free one, and the address on which one is open. Nothing is connected to.

use crate::Error;
use std::net::IpAddr;

/// The state of a listening socket in Linux's tables.
const LISTENING: &str = "0A";

pub fn free_port() -> Result<u16, Error> {
    let address = std::net::TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr());
    address.map(|address| address.port()).map_err(|cause| Error::System { action: "find a free port", cause })
}

/// The widest address that takes loopback connections to the port, as Linux's own tables have it. `None` elsewhere.
pub fn listening_address(port: u16) -> Option<IpAddr> {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(|path| std::fs::read_to_string(path).unwrap_or_default());
    let addresses = tables.iter().flat_map(|table| table.lines()).filter_map(|row| address_in(row, port));
    addresses.filter(|address| address.is_loopback() || address.is_unspecified()).max_by_key(IpAddr::is_unspecified)
}

/// The local address in a row of a table of sockets, if that socket listens on the port.
fn address_in(row: &str, port: u16) -> Option<IpAddr> {
    let columns: Vec<_> = row.split_whitespace().collect();
    let [_number, local, _remote, LISTENING, ..] = columns[..] else { return None };
    let (address, its_port) = local.split_once(':')?;
    if u16::from_str_radix(its_port, 16) != Ok(port) {
        return None;
    }

    // Each four bytes are printed as one hexadecimal number, in the machine's own byte order.
    let mut bytes = Vec::new();
    for start in (0..address.len()).step_by(8) {
        let word = u32::from_str_radix(address.get(start..start + 8)?, 16).ok()?;
        bytes.extend(word.to_ne_bytes());
    }

    match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(ipv4) => Some(ipv4.into()),
        Err(_) => Some(IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical()),
    }
}

#[cfg(all(test, target_endian = "little"))]
mod tests {
    use super::*;

    #[test]
    fn only_a_row_that_listens_on_the_port_counts() {
        let address = |local: &str, state| address_in(&format!("  0: {local} 00000000:0000 {state} 0:0"), 8080);
        assert_eq!(address("0100007F:1F90", "0A"), Some([127, 0, 0, 1].into()));
        assert_eq!(address("00000000000000000000000001000000:1F90", "0A"), "::1".parse().ok());
        assert_eq!(address("0000000000000000FFFF00000100007F:1F90", "0A"), Some([127, 0, 0, 1].into()));
        assert_eq!([address("00000000:1F91", "0A"), address("00000000:1F90", "01")], [None, None]);
    }
}
