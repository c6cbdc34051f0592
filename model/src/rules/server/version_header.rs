//! The version header of a stateless request, which a server of both eras also reads to tell the eras apart.

use super::headers::{self, VERSION_MISMATCH, VERSION_MISSING};
use crate::{
    Oddity,
    finding::breach,
    judge::{Judge, Response},
    state::VersionHeader,
    wire,
};

pub(crate) fn on_missing(judge: &mut Judge, response: &Response) {
    if judge.server.speaks_legacy == Some(false) || response.code() == Some(wire::HEADER_MISMATCH) {
        return headers::expect_mismatch(judge, &VERSION_MISSING, response);
    }

    // A server of both eras may take the request for one of 2025-03-26, whose results have no type.
    if response.result().is_some_and(|result| result.get("resultType").is_some()) {
        let text = format!(
            "The server answered {} as one of {}. It may only refuse it, or take it for one of 2025-03-26.",
            Oddity::MissingVersionHeader.describe(),
            judge.revision()
        );
        judge.fail(&VERSION_MISSING, breach(text).at("/result/resultType"));
    }
}

pub(crate) fn on_mismatch(judge: &mut Judge, response: &Response, header: VersionHeader) {
    if response.status == Some(400) && response.code() == Some(wire::UNSUPPORTED_VERSION) {
        return on_unsupported(judge);
    }

    // A server of both eras may go by the header, and then refuses the request in the terms of that era.
    let may_be_legacy = header == VersionHeader::Legacy && judge.server.speaks_legacy != Some(false);
    if may_be_legacy && response.result().is_none() && response.code() != Some(wire::HEADER_MISMATCH) {
        return;
    }
    headers::expect_mismatch(judge, &VERSION_MISMATCH, response);
}

/// A server may see whether it supports the version before it compares, and read it from the header or from the body.
/// Whichever it reads, it is left with a mismatch to report when the other one is wrong.
fn on_unsupported(judge: &mut Judge) {
    let refusals = &judge.process.refusals;
    if let (Some(header), Some(body)) = (refusals.unsupported_header, refusals.unsupported_body) {
        let text = "The server never answers a version header that differs from the body with error -32020. \
                    It gave -32022 both when the header was wrong and when the body was.";
        judge.fail(&VERSION_MISMATCH, breach(text).at("/error/code").citing(header).citing(body));
    }
}
