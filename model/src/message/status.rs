//! HTTP statuses that say nothing about MCP.

/// Whether a limit or a gateway answered, so that the server may never have seen the request.
pub fn is_from_gateway(status: u16) -> bool {
    matches!(status, 408 | 429 | 502..=504)
}

/// Whether the status turns a request away for reasons that have nothing to do with MCP.
pub fn is_turned_away(status: u16) -> bool {
    matches!(status, 300..=399 | 401..=403 | 407 | 413 | 421 | 431 | 451) || is_from_gateway(status)
}
