//! How long the model allows for things that the specification sets no deadline for.
//!
//! A client that wants such a rule decided has to wait this long, so the harness and its scenarios use these too.

use std::time::Duration;

/// How long a message that was already on its way may take to arrive.
pub const IN_FLIGHT: Duration = Duration::from_millis(500);

/// How long a change notification may take. Servers debounce them.
pub const NOTIFICATION_DELAY: Duration = Duration::from_millis(1500);

/// How long a client keeps looking for a change that was announced and did not show.
pub const CHANGE_DELAY: Duration = Duration::from_millis(400);

/// How long a client waits, so that no notification can still be on its way from a subscription that has ended.
pub const AFTER_UNSUBSCRIBING: Duration = IN_FLIGHT.saturating_add(Duration::from_millis(50));

/// A request that takes this long can be cancelled in time.
pub const SLOW_REQUEST: Duration = Duration::from_millis(200);

/// How long an HTTP stream may stay open after its response.
pub const STREAM_LINGER: Duration = Duration::from_millis(500);

/// How long a client lets a slow request run before it cancels it, so that the server has begun the work.
pub const BEFORE_CANCELLING: Duration = Duration::from_millis(30);

/// How much later than a like request a cancelled one may be answered by a server that ignores the cancellation.
pub const LATE_RESPONSE: Duration = Duration::from_millis(100);

/// How long after a session opens a server may send its own first requests, such as `roots/list`.
pub const AFTER_CONNECTING: Duration = Duration::from_secs(1);

/// How long an index or a cache may take to show a write, and a server to give back what a request has taken.
pub const CATCHING_UP: Duration = Duration::from_secs(3);

/// The waits that a scenario can name, as in `wait: in-flight`.
pub const BY_NAME: [(&str, Duration); 10] = [
    ("in-flight", IN_FLIGHT),
    ("notification-delay", NOTIFICATION_DELAY),
    ("change-delay", CHANGE_DELAY),
    ("after-unsubscribing", AFTER_UNSUBSCRIBING),
    ("slow-request", SLOW_REQUEST),
    ("stream-linger", STREAM_LINGER),
    ("before-cancelling", BEFORE_CANCELLING),
    ("late-response", LATE_RESPONSE),
    ("after-connecting", AFTER_CONNECTING),
    ("catching-up", CATCHING_UP),
];

/// How long a server on stdio has to exit once its stdin is closed.
pub const EXIT_AFTER_END_OF_INPUT: Duration = Duration::from_secs(3);
