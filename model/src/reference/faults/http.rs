//! Faults of the HTTP transports: streams, sessions, headers and authorization.

use super::{table, vocabulary::*};
use crate::Transport::{Http, Sse};

/// Two streams have no order, so a message is surely on the wrong one only while its own stays open.
const SLOW_PROGRESS_ONLY: Tweak = Patch(
    Sent(Method::Progress),
    With(|message, params| {
        if params["name"] != "slow" {
            message.take();
        }
    }),
);

table! {
    "http/endpoint-post" "Answers the POST of one method with 405.": Patch(TEMPLATES, Code(METHOD_NOT_FOUND)), Status(TEMPLATES, 405);
    "http/request-content-type" "Sends JSON as `text/plain`.": Act(TEMPLATES, Deliver(Manner::AsPlainText));
    "http/notification-accepted-202" "Accepts a notification with 204.": Status(Bare(Exchange::Notification), 204);
    "http/response-accepted-202" [Calls] "Accepts a response with 200.": Status(Bare(Exchange::Response), 200);
    "http/notification-refused-error-status" "Refuses an unknown notification under status 200.":
        Patch(Heard(Method::Other), Set("", NULL_ID_ERROR)), Status(Heard(Method::Other), 200);
    "http/stream-includes-response" "Ends a stream without its response.": Act(About(LOGO), Drop);
    "http/stream-not-closed-early" "Closes a stream before its response, for the client to resume.": Act(About(LOGO), Deliver(Manner::Postponed));
    "http/retry-before-disconnect" "Closes a stream before its response, with no `retry`.": Act(About(LOGO), Deliver(Manner::Postponed)), Switch(OmitsRetry);
    "http/priming-event" "Opens streams with no priming event.": Switch(DoesNotPrime);
    "http/stream-ends-after-response" "Leaves a stream open after its response.": Act(About(LOGO), Deliver(Manner::LeftOpen));
    "http/no-buffering-header" "Leaves out `X-Accel-Buffering`.": Header("x-accel-buffering", |_| String::new());
    "http/stream-messages-related" [In(V2025_11_25)] "Sends progress on the stream of another request.": Act(Sent(Method::Progress), Deliver(Manner::Astray)), SLOW_PROGRESS_ONLY;
    "http/get-stream-or-405" "Answers GET with 400.": Status(Bare(Exchange::Get), 400);
    "http/get-stream-or-405:conflict" "Answers even the first GET with 409.": Status(Bare(Exchange::Get), 409);
    "http/get-carries-no-responses" [Calls] "Answers a call on the GET stream.": Act(About("echo"), Deliver(Manner::OnGet));
    "http/get-messages-unrelated" "Sends progress on the GET stream.": Act(Sent(Method::Progress), Deliver(Manner::OnGet)), SLOW_PROGRESS_ONLY;
    "http/no-broadcast" "Sends progress on the GET stream too.": Act(Sent(Method::Progress), Deliver(Manner::AlsoOnGet)), SLOW_PROGRESS_ONLY;
    "http/event-ids-unique" "Numbers the events of each stream from 1.": Switch(NumbersEventsByStream);
    "http/replay-same-stream-only" "Replays the events of every stream.": Switch(ReplaysEverything);
    "listen/graceful-close-result" [Over(Http)] "Closes each subscription's stream at once, with no result.":
        Switch(ClosesSubscriptions), Act(Reply(Method::Listen), Drop);

    "sse/two-endpoints" "Answers the POST of one method with 404.": Patch(TEMPLATES, Code(METHOD_NOT_FOUND)), Status(TEMPLATES, 404);
    "sse/endpoint-event" "Names an endpoint with a space in it.": Switch(SpaceInEndpoint);
    "sse/message-events" "Sends a response in an event named `reply`.": Act(TEMPLATES, Deliver(Manner::Misnamed));
    "sse/origin-validated" "Serves any Origin.": Overlook(Oddity::ForeignOrigin);
    "sse/origin-validated:get" "Opens a stream for any Origin.": Switch(Unguarded(Oddity::ForeignOrigin, "GET"));

    "http/origin-validated" "Serves any Origin.": Overlook(Oddity::ForeignOrigin);
    "http/origin-validated:rebinding" "Serves any Origin that agrees with `Host`.": Switch(TrustsOwnHost);
    "http/origin-validated:get" [In(V2025_11_25)] "Opens a GET stream for any Origin.": Switch(Unguarded(Oddity::ForeignOrigin, "GET"));
    "http/origin-validated:delete" [In(V2025_11_25), Tokens] "Ends a session for any Origin.": Switch(Unguarded(Oddity::ForeignOrigin, "DELETE"));
    "http/origin-invalid-403" "Refuses a foreign Origin with 400.": Status(Odd(Oddity::ForeignOrigin), 400);
    "http/origin-invalid-403:unauthorized" [Tokens] "Refuses a foreign Origin with 401, as if the token had expired.": Status(Odd(Oddity::ForeignOrigin), 401);
    "session/id-visible-ascii" "Puts a space in session ids.": Switch(SpaceInSessionId);
    "session/id-unguessable" "Numbers its sessions.": Switch(CountsSessions);
    "session/missing-id-400" "Answers a request with no session id with 404.": Status(Odd(Oddity::MissingSession), 404);
    "session/ended-404" "Answers a session id that it does not know with 400.": Status(Odd(Oddity::UnknownSession), 400);
    "session/ended-404:unauthorized" [Tokens] "Answers a session id that it does not know with 401.": Status(Odd(Oddity::UnknownSession), 401);
    "session/bound-to-caller" "Serves any caller in any session.": Overlook(Oddity::ForeignSession);
    "http/get-delete-405" [ModernOnly] "Answers GET and DELETE with 400.": Status(Odd(Oddity::UnknownVerb), 400);
    "http/session-header-ignored" [ModernOnly] "Echoes `Mcp-Session-Id`.": Switch(EchoesSession);
    "http/last-event-id-ignored" [ModernOnly] "Refuses a request with `Last-Event-ID`.": Switch(RefusesLastEventId);

    "http/version-header-bad-400" "Accepts any version header.": Overlook(Oddity::WrongVersionHeader);
    "http/version-header-default" "Demands the version header.": Switch(DemandsVersionHeader);
    "headers/version-mismatch-rejected" "Accepts a version header that differs from the body.": Overlook(Oddity::WrongVersionHeader);
    "headers/version-mismatch-rejected:unsupported" "Answers every wrong version with -32022, and never with -32020.": Switch(DoesNotCompareVersions);
    "headers/version-missing-rejected" [ModernOnly] "Accepts a request with no version header.": Overlook(Oddity::MissingVersionHeader);
    "headers/version-missing-rejected:both-eras" "Serves a request with no version header as a stateless one.": Overlook(Oddity::MissingVersionHeader);
    "headers/method-missing-rejected" "Accepts a request with no `Mcp-Method`.": Overlook(Oddity::MissingMethodHeader);
    "headers/method-mismatch-rejected" "Accepts any `Mcp-Method`.": Overlook(Oddity::WrongMethodHeader);
    "headers/name-missing-rejected" "Accepts a request with no `Mcp-Name`.": Overlook(Oddity::MissingNameHeader);
    "headers/name-mismatch-rejected" "Accepts any `Mcp-Name`.": Overlook(Oddity::WrongNameHeader);
    "headers/invalid-characters-rejected" "Skips a header that it cannot decode.": Overlook(Oddity::InvalidHeader);
    "headers/invalid-characters-rejected:raw" "Reads raw bytes in a header as UTF-8.": Switch(ReadsRawHeaders);
    "headers/invalid-characters-rejected:param" [Calls] "Skips an `Mcp-Param` header that it cannot decode.": Switch(SkipsGarbledParams);
    "headers/param-missing-rejected" "Accepts a marked argument with no header.": Overlook(Oddity::MissingParamHeader);
    "headers/param-mismatch-rejected" "Accepts any `Mcp-Param` header.": Overlook(Oddity::WrongParamHeader);
    "headers/param-not-demanded-when-absent" "Demands a header for an argument that is absent.": Switch(DemandsEveryParam);
    "headers/param-integers-compared-numerically" "Compares integers in headers as text.": Switch(ComparesIntegersAsText);
    "headers/base64-decoded" "Compares headers without decoding them.": Switch(DoesNotDecode);
    "headers/names-case-insensitive" "For one method, misses headers whose names are in lower case.": Patch(TEMPLATES, Code(HEADER_MISMATCH));
    "meta/missing-field-http-400" "Sends the error for a missing `_meta` field with 200.": Status(Odd(Oddity::MissingMeta), 200);
    "http/unsupported-version-400" "Sends error -32022 with 200.": Status(Odd(Oddity::UnsupportedVersion), 200);
    "capability/missing-error-http-400" "Sends error -32021 with 200.": Status(About("list_roots"), 200);
    "http/unknown-method-404" "Sends error -32601 with 200.": Status(Odd(Oddity::UnknownMethod), 200);
    "jsonrpc/response-id-matches:refusal" [Over(Http)] "Leaves the id out of an error that has status 400.": Switch(OmitsIdUnderErrorStatus);

    "auth/missing-token-401" "Answers a request with no token with 403.": Status(Odd(Oddity::NoCredentials), 403);
    "auth/invalid-token-401" "Answers an invalid token with 403.": Status(Odd(Oddity::InvalidCredentials), 403);
    "auth/token-validated" "Demands a token, and accepts any.": Overlook(Oddity::InvalidCredentials);
    "auth/token-validated:get" [In(V2025_11_25)] "Opens a GET stream without a token.": Switch(Unguarded(Oddity::NoCredentials, "GET"));
    "auth/token-validated:delete" [In(V2025_11_25)] "Ends a session without a token.": Switch(Unguarded(Oddity::NoCredentials, "DELETE"));
    "auth/token-validated:sse" [In(V2025_11_25), Over(Sse)] "Asks for a token on the stream, and takes messages without one.": Switch(Unguarded(Oddity::NoCredentials, "POST"));
    "auth/challenge-points-to-metadata" "Does not name its metadata in the challenge.": Header(CHALLENGE, |_| "Bearer".into());
    "auth/metadata-discoverable" "Publishes no metadata.": Header(CHALLENGE, |_| "Bearer".into()), Status(Bare(Exchange::Metadata), 404);
    "auth/resource-metadata-served" "Leaves `resource` out of its metadata.": Metadata(Remove("/resource"));
    "auth/resource-metadata-served:elsewhere" "Describes another site in its metadata.": Metadata(Set("/resource", r#""https://elsewhere.invalid/mcp""#));
    "auth/resource-metadata-names-server" "Names no authorization server.": Metadata(Set("/authorization_servers", "[]"));
    "auth/challenge-has-scope" "Names no scope in the challenge.": Header(CHALLENGE, |challenge| challenge.replace("scope=", "realm="));
    "auth/no-offline-access-scope" "Asks for `offline_access`.": Metadata(Set("/scopes_supported", r#"["offline_access"]"#));
    "tasks/bound-to-auth-context:cancel" [Calls, In(V2025_11_25)] "Lets any caller cancel any task.": Switch(LetsAnyoneCancel);
    "tasks/bound-to-auth-context:cancel-stateless" [Calls] "Lets any caller cancel any task of the extension.": Switch(LetsAnyoneCancel);
}
