//! Wrong or unusual behaviour that no edit of a finished message can give.

use crate::Oddity;

/// Each is tested with `has` in the handler whose behaviour it changes, and described by the fault that turns it on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Switch {
    // The process and the handshake.
    AsksBeforeInitialized,
    OutlivesInput,
    CrashesOnNull,

    // Asking the client for input.
    AssumesCapabilities,
    AssumesForms,
    RemembersRoots,
    KeepsRoots,
    TrustsState,
    StateFitsAnyRequest,
    StateFitsAnyCaller,
    AwaitsRetry,
    RefusesExtraInput,
    TrustsAnswers,
    TrustsRefusals,
    BroadcastsCompletion,

    // Lists.
    CursorOnServer,
    ReordersTools,
    EmptyCursor,
    EmptyPage,
    CursorsDifferByProcess,

    // Tools and resources.
    IgnoresDependencies,
    ClimbsOutOfFolder,
    ReadsAbsolutePaths,
    RunsDepartedTools,
    ForgetsEcho,
    SharesOwnersCache,
    IgnoresLogLevel,
    LogsUnasked,
    FloodsProgress,
    CrashesOnEmptyLabel,
    CountBreaksAfterSequence,

    // Cancellation.
    IgnoresCancellation,
    IgnoresCancellationOfZero,
    WorksOnWhenCancelled,
    CancelsByNumber,
    AnswersCancelled,
    AnswersOtherCallOnCancellation,
    RefusesLateCancellation,
    RefusesUnknownCancellation,

    // Changes and subscriptions.
    CommitsLate,
    WritesInBackground,
    IgnoresUnsubscribe,
    RevivesSubscription,
    IgnoresListFilter,
    AnnouncesToolsToAll,
    NotifiesUnasked,
    RefusesSecondSubscription,
    NotifiesOneSubscription,
    ClosesSubscriptions,
    GrantsInPart,

    // Tasks.
    AssumesTasks,
    ListensForAnyone,
    ReusesTaskId,
    CountsTasks,
    StoresTasksLate,
    ReopensTasks,
    FinishesCancelledTasks,
    RefusesLateTaskCancellation,
    ReportsAfterTask,
    TaskResultDoesNotBlock,
    SwapsStatusOfToolErrors,
    IgnoresTaskInput,
    ReusesInputKey,
    DropsReadTasks,
    SharesTasks,
    LetsAnyoneCancel,
    ListsAllTasks,
    AbandonsTasks,
    PollsAtOnce,
    CancelsTaskByNotification,

    // HTTP.
    ListensEverywhere,
    OmitsPrimingEvent,
    NumbersEventsByStream,
    ReplaysEverything,
    OmitsRetry,
    SpaceInEndpoint,
    CountsSessions,
    SpaceInSessionId,
    EchoesSession,
    RefusesLastEventId,
    DemandsVersionHeader,
    DemandsEveryParam,
    ComparesIntegersAsText,
    DoesNotDecodeHeaders,
    TrustsOwnHost,
    /// Skips the check for this oddity in the requests with this HTTP method.
    Unguarded(Oddity, &'static str),
    ReadsRawHeaders,
    SkipsGarbledParams,
    DoesNotCompareVersions,
    OmitsIdUnderErrorStatus,
}
