//! The version header of a stateless request, which a server of both eras also reads to tell the eras apart.

use super::headers::{self, VERSION_MISMATCH, VERSION_MISSING};
use crate::{
    Mark, Oddity,
    finding::breach,
    protocol::{PendingRequest, Response, VersionHeader},
    rules::Judge,
    wire,
};

/// Requests whose header and body named different versions, each with the error -32022 that it drew.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ProcessMemory {
    /// The body named the version in use, and the header did not.
    wrong_header: Option<[Mark; 2]>,
    /// The header named the version in use, and the body did not.
    wrong_body: Option<[Mark; 2]>,
}

/// A request has drawn this error code under an error status.
pub(super) fn note_error(judge: &mut Judge, request: &PendingRequest, code: i64) {
    if request.oddity != Some(Oddity::WrongVersionHeader) || code != wire::UNSUPPORTED_VERSION {
        return;
    }

    let marks = Some([request.mark, judge.mark]);
    let memory = &mut judge.memory.process.version_header;
    match request.quirks.version {
        VersionHeader::InUse => memory.wrong_body = marks,
        VersionHeader::Legacy | VersionHeader::Other => memory.wrong_header = marks,
    }
}

pub(super) fn on_missing(judge: &mut Judge, response: &Response) {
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

pub(super) fn on_mismatch(judge: &mut Judge, response: &Response) {
    if response.status == Some(400) && response.code() == Some(wire::UNSUPPORTED_VERSION) {
        return on_unsupported(judge);
    }

    // A server of both eras may go by the header, and then refuses the request in the terms of that era.
    let names_legacy = response.request.quirks.version == VersionHeader::Legacy;
    let may_be_legacy = names_legacy && judge.server.speaks_legacy != Some(false);
    if may_be_legacy && response.result().is_none() && response.code() != Some(wire::HEADER_MISMATCH) {
        return;
    }

    headers::expect_mismatch(judge, &VERSION_MISMATCH, response);
}

/// A server may see whether it supports the version before it compares, and read it from the header or from the body.
/// Whichever it reads, it is left with a mismatch to report when the other one is wrong.
fn on_unsupported(judge: &mut Judge) {
    if let ProcessMemory { wrong_header: Some(header), wrong_body: Some(body) } = judge.memory.process.version_header {
        let text = "The server never answers a version header that differs from the body with error -32020. \
                    It gave -32022 both when the header was wrong and when the body was.";
        judge.fail(&VERSION_MISMATCH, breach(text).at("/error/code").citing(header).citing(body));
    }
}
