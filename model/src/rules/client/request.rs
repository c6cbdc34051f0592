//! The client's requests as its rules see them: the one at hand, and those in flight.

use crate::{
    Call, Digest, Method, StreamId,
    protocol::PendingRequest,
    rules::Judge,
    wire::{self, RequestId},
};
use serde_json::Value;

/// A request that the client is sending, and that protocol state does not hold yet.
pub(super) struct Request<'a> {
    pub id: RequestId,
    /// The method as it was written.
    pub name: &'a str,
    pub method: Method,
    pub params: &'a Value,
    pub meta: &'a Value,
    /// The tool, prompt or URI that it names.
    pub subject: &'a str,
}

impl<'a> Request<'a> {
    pub fn new(id: RequestId, call: Call<'a>) -> Self {
        let Call { name, method, params } = call;
        let subject = method.name_key().map_or("", |key| wire::text(&params[key]));
        Self { id, name, method, params, meta: &params["_meta"], subject }
    }

    pub fn signature(&self) -> Signature {
        let arguments = self.params.get("arguments").map(Digest::of_json).unwrap_or_default();
        Signature::new(self.method, self.subject, arguments)
    }
}

/// A digest that is equal for a request and its repetition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Signature(Digest);

impl Signature {
    fn new(method: Method, subject: &str, arguments: Digest) -> Self {
        Self(Digest::of((method, subject, arguments)))
    }

    pub fn of(request: &PendingRequest) -> Self {
        Self::new(request.method, request.subject(), request.arguments)
    }
}

/// The requests whose responses are still to come on a stream.
pub(super) fn awaited<'a>(
    judge: &'a Judge,
    stream: StreamId,
) -> impl Iterator<Item = (&'a RequestId, &'a PendingRequest)> {
    let ids = judge.connection.streams.get(stream).into_iter().flat_map(|stream| &stream.requests);
    let pending = ids.filter_map(|id| Some((id, judge.connection.pending_request(id)?)));
    pending.filter(|(_, request)| request.cancelled.is_none())
}
