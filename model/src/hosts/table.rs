//! What each host is known not to take. `docs/host-limits.md` is made from this, and `docs/hosts.md` says what is left out.

use super::{
    DefinitionLimit::*, Effect, Effect::*, Host, Host::*, Limit, Limit::*, NameLimit::*, ResultLimit::*, Row,
    SchemaLimit::*, ServerLimit::*,
};

const CLAUDE_CODE: &str = "observed in Claude Code 2.1.358";
const CODEX: &str = "observed in Codex CLI 0.177.4";
const GEMINI_CLI: &str = "observed in Gemini CLI 0.72.0";
const VS_CODE: &str = "the source of microsoft/vscode at 0052d689f9";
const COPILOT_CHAT: &str = "the source of microsoft/vscode-copilot-chat at 31acd00a8";
const GEMINI_SOURCE: &str = "the source of google-gemini/gemini-cli at 5411f113ca";
const BOTOCORE: &str = "the API's model in botocore 1.45.11";
const MEHO: &str = "https://github.com/evoila/meho/issues/2745";
const ANTHROPIC_STRICT: &str = "https://platform.claude.com/docs/en/build-with-claude/structured-outputs";
const OPENAI_STRICT: &str = "https://developers.openai.com/api/docs/guides/structured-outputs";

const COMBINATORS: &[&str] = &["oneOf", "anyOf", "allOf"];
const GEMINI_TOOLS: &[&str] = &["write_file", "replace", "run_shell_command", "web_fetch"];
const NOT_STRICT: &[&str] = &["allOf", "not", "if", "dependentRequired", "dependentSchemas"];
const STRICT_FORMATS: &[&str] = &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

const fn row(host: Host, limit: Limit, effect: Effect, date: &'static str, source: &'static str) -> Row {
    Row { host, limit, effect, date, source }
}

pub static TABLE: &[Row] = &[
    row(ClaudeCode, Name(Length(111)), ToolLost, "2027-01-04", CLAUDE_CODE),
    row(ClaudeCode, Name(Characters("_-")), Altered, "2027-01-04", CLAUDE_CODE),
    row(ClaudeCode, Server(NamesCollide), ToolLost, "2027-01-04", CLAUDE_CODE),
    row(ClaudeCode, Schema(ParameterName(64)), ToolLost, "2027-01-04", CLAUDE_CODE),
    row(ClaudeCode, Schema(Not202012), ToolLost, "2027-01-04", CLAUDE_CODE),
    row(ClaudeCode, Schema(AtRoot(COMBINATORS)), Altered, "2027-01-04", CLAUDE_CODE),
    row(ClaudeCode, Schema(NoRootType), ToolLost, "2027-01-04", CLAUDE_CODE),
    row(ClaudeCode, Definition(NoInputSchema), ToolLost, "2027-01-04", CLAUDE_CODE),
    row(ClaudeCode, Definition(DescriptionLength(4096)), Altered, "2027-01-04", CLAUDE_CODE),
    row(ClaudeCode, Server(InstructionsLength(4096)), Altered, "2027-01-04", CLAUDE_CODE),
    row(ClaudeCode, Result(TextLength(59_999)), Altered, "2027-01-04", CLAUDE_CODE),
    row(ClaudeCode, Result(HiddenContent { with_images: false }), Altered, "2027-01-04", CLAUDE_CODE),
    row(ClaudeCode, Result(OddMedia), Altered, "2027-01-04", CLAUDE_CODE),
    row(ClaudeCode, Result(DataUrl), CallFails, "2027-01-04", CLAUDE_CODE),
    row(ClaudeCode, Server(StartupSeconds(30)), ServerLost, "2027-01-04", CLAUDE_CODE),
    row(ClaudeDesktop, Name(Length(64)), ServerLost, "2026-08-02", MEHO),
    row(ClaudeDesktop, Name(Characters("_-")), ServerLost, "2026-08-02", MEHO),
    row(
        ClaudeDesktop,
        Result(TextLength(150_000)),
        Altered,
        "2027-01-04",
        "https://claude.com/docs/connectors/building",
    ),
    row(
        ClaudeDesktop,
        Result(CallSeconds(240)),
        CallFails,
        "2026-06-05",
        "https://github.com/anthropics/claude-code/issues/65643",
    ),
    row(Codex, Server(StartupSeconds(3)), Altered, "2027-01-04", CODEX),
    row(Codex, Schema(Bytes(5000)), Altered, "2027-01-04", CODEX),
    row(Codex, Schema(NoItems { is_thorough: true }), Altered, "2027-01-04", CODEX),
    row(Codex, Schema(OldKeywords), ToolLost, "2027-01-04", CODEX),
    row(Codex, Schema(BooleanSchema), Altered, "2027-01-04", CODEX),
    row(Codex, Schema(NoType), Altered, "2027-01-04", CODEX),
    row(Codex, Name(Length(111)), Altered, "2027-01-04", CODEX),
    row(Codex, Name(Characters("_-")), Altered, "2027-01-04", CODEX),
    row(Codex, Definition(NoInputSchema), ServerLost, "2027-01-04", CODEX),
    row(Codex, Result(HiddenContent { with_images: true }), Altered, "2027-01-04", CODEX),
    row(Codex, Result(TextLength(29_999)), Altered, "2027-01-04", CODEX),
    row(Codex, Result(OddMedia), Altered, "2027-01-04", CODEX),
    row(Cursor, Name(Length(49)), ToolLost, "2026-03-18", "https://github.com/PostHog/posthog/pull/51483"),
    row(GeminiCli, Schema(BooleanSchema), ServerLost, "2027-01-04", GEMINI_CLI),
    row(GeminiCli, Schema(NoRootType), ServerLost, "2027-01-04", GEMINI_CLI),
    row(GeminiCli, Definition(NoInputSchema), ServerLost, "2027-01-04", GEMINI_CLI),
    row(GeminiCli, Definition(Unparsable), ServerLost, "2027-01-04", GEMINI_CLI),
    row(GeminiCli, Server(SecondPage), ToolLost, "2027-01-04", GEMINI_CLI),
    row(GeminiCli, Name(Length(48)), Altered, "2027-01-04", GEMINI_CLI),
    row(GeminiCli, Name(Characters("_.:-")), Altered, "2027-01-04", GEMINI_CLI),
    row(GeminiCli, Name(Taken(GEMINI_TOOLS)), ToolLost, "2027-01-04", GEMINI_CLI),
    row(GeminiCli, Result(OnlyStructured), Altered, "2027-01-04", GEMINI_CLI),
    row(GeminiCli, Result(DataUrl), CallFails, "2027-01-04", GEMINI_CLI),
    row(GeminiCli, Result(TextLength(40_000)), Altered, "2027-01-04", GEMINI_CLI),
    row(VsCode, Name(Length(49)), Altered, "2027-01-04", VS_CODE),
    row(VsCode, Name(Characters("_-")), Altered, "2027-01-04", VS_CODE),
    row(VsCode, Schema(NotDraft7), ToolLost, "2027-01-04", VS_CODE),
    row(VsCode, Schema(NoItems { is_thorough: false }), ServerLost, "2026-03-28", COPILOT_CHAT),
    row(VsCode, Schema(AtRoot(&["oneOf", "anyOf", "allOf", "not", "if"])), Altered, "2026-03-28", COPILOT_CHAT),
    row(VsCode, Result(TextLength(8192)), Altered, "2026-03-28", COPILOT_CHAT),
    row(Windsurf, Server(Tools(100)), ToolLost, "2026-09-27", "https://docs.devin.ai/desktop/cascade/mcp"),
    row(
        AnthropicApi,
        Schema(AtRoot(COMBINATORS)),
        ServerLost,
        "2026-08-05",
        "https://github.com/makenotion/notion-mcp-server/issues/341",
    ),
    row(
        AnthropicApi,
        Schema(ParameterName(64)),
        ServerLost,
        "2026-09-02",
        "https://github.com/decocms/studio/pull/6874",
    ),
    row(AnthropicApi, Schema(Not202012), ServerLost, "2025-08-19", "https://github.com/anomalyco/opencode/issues/2082"),
    row(AnthropicApi, Name(Length(128)), ServerLost, "2027-01-04", CLAUDE_CODE),
    row(AnthropicApi, Name(Characters("_-")), ServerLost, "2027-01-04", CLAUDE_CODE),
    row(Bedrock, Name(Length(64)), ServerLost, "2027-01-04", BOTOCORE),
    row(Bedrock, Name(Characters("_-")), ServerLost, "2027-01-04", BOTOCORE),
    row(Bedrock, Definition(EmptyDescription), ServerLost, "2027-01-04", BOTOCORE),
    row(Bedrock, Result(ImageType(&["png", "jpeg", "gif", "webp"])), CallFails, "2027-01-04", BOTOCORE),
    row(
        GeminiApi,
        Server(Tools(512)),
        ServerLost,
        "2026-02-14",
        "https://github.com/google-gemini/gemini-cli/issues/19083",
    ),
    row(GeminiApi, Name(Length(64)), ServerLost, "2026-08-21", GEMINI_SOURCE),
    row(GeminiApi, Name(Characters("_.:-")), ServerLost, "2026-08-21", GEMINI_SOURCE),
    row(GeminiApi, Name(FirstCharacter), ServerLost, "2026-08-21", GEMINI_SOURCE),
    row(
        GeminiApi,
        Schema(DanglingReference),
        ServerLost,
        "2025-11-18",
        "https://github.com/google-gemini/gemini-cli/issues/13326",
    ),
    row(
        OpenAiApi,
        Schema(NoItems { is_thorough: true }),
        ServerLost,
        "2026-03-18",
        "https://github.com/spacelift-io/spacectl/issues/402",
    ),
    row(
        OpenAiApi,
        Schema(NoProperties),
        ServerLost,
        "2025-12-07",
        "https://github.com/github/github-mcp-server/issues/1548",
    ),
    row(
        OpenAiApi,
        Schema(AtRoot(&["oneOf", "anyOf", "allOf", "enum", "not"])),
        ServerLost,
        "2027-01-04",
        "https://github.com/langchain-ai/langchainjs/issues/9804",
    ),
    row(OpenAiApi, Name(Length(64)), ServerLost, "2026-01-17", "https://github.com/nanbingxyz/5ire/issues/403"),
    row(OpenAiApi, Server(Tools(128)), ServerLost, "2025-12-18", "https://github.com/zed-industries/zed/issues/32946"),
    row(AnthropicStrict, Schema(OptionalParameters(24)), ServerLost, "2027-01-04", ANTHROPIC_STRICT),
    row(AnthropicStrict, Schema(Unions(16)), ServerLost, "2027-01-04", ANTHROPIC_STRICT),
    row(
        GeminiParameters,
        Schema(TypeList),
        ServerLost,
        "2026-02-14",
        "https://github.com/zed-industries/zed/issues/44875",
    ),
    row(
        GeminiParameters,
        Schema(OddEnum),
        ServerLost,
        "2026-04-24",
        "https://github.com/sbroenne/mcp-server-excel/issues/607",
    ),
    row(
        GeminiParameters,
        Schema(NoItems { is_thorough: true }),
        ServerLost,
        "2026-07-31",
        "https://github.com/DEEIX-AI/DEEIX-Chat/issues/546",
    ),
    row(
        GeminiParameters,
        Schema(Keyword(&["$ref", "$defs", "if"])),
        ServerLost,
        "2026-04-12",
        "https://github.com/zendev-sh/goai/pull/39",
    ),
    row(
        GeminiParameters,
        Schema(NoType),
        ServerLost,
        "2025-07-17",
        "https://github.com/google-gemini/gemini-cli/issues/4400",
    ),
    row(OpenAiStrict, Schema(OpenObject), ServerLost, "2026-10-11", OPENAI_STRICT),
    row(OpenAiStrict, Schema(AtRoot(&["anyOf"])), ServerLost, "2026-10-11", OPENAI_STRICT),
    row(OpenAiStrict, Schema(Keyword(NOT_STRICT)), ServerLost, "2026-10-11", OPENAI_STRICT),
    row(OpenAiStrict, Schema(Format(STRICT_FORMATS)), ServerLost, "2026-10-11", OPENAI_STRICT),
    row(OpenAiStrict, Schema(Properties(5000)), ServerLost, "2026-10-11", OPENAI_STRICT),
    row(OpenAiStrict, Schema(Depth(10)), ServerLost, "2026-10-11", OPENAI_STRICT),
    row(OpenAiStrict, Schema(EnumValues(1000)), ServerLost, "2026-10-11", OPENAI_STRICT),
];
