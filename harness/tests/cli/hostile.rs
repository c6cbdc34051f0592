//! Under a cap of 512 MB, the worst servers end in a finding or in exit status 2, and leave nothing behind.

use crate::{
    hostile_server::{self, Behaviour, Behaviour::*},
    run::{BINARY, Finished, Run, assert_contains, mcproof, this_program},
};
use libtest_mimic::Trial;
use mcproof_model::{Transport, Verdict};
use std::{path::Path, thread, time::Duration};

const CHECK: &str = "check --revision 2025-11-25 --call all";
const LIMITS: &str = "limits/not-exceeded";
const NO_HANG: &str = "robustness/no-hang";
const OUTPUT: &str = "tools/structured-matches-output-schema";

/// How a run is to end.
#[derive(Clone, Copy)]
enum Outcome {
    /// With a finding under this rule.
    Finds(&'static str),
    /// With a limit exceeded, and this verdict on a rule that the limit could upset.
    ExceedsLimit(&'static str, Verdict),
    /// With exit status 2 and these words.
    GivesUp(&'static str),
}

use Outcome::*;

const ON_STDIO: &[(Behaviour, Outcome)] = &[
    (FloodsStdout, Finds("stdio/stdout-only-mcp")),
    (FloodsBraces, Finds("stdio/stdout-only-mcp")),
    (FloodsStderr, Finds(LIMITS)),
    (FloodsNotifications, Finds("logging/rate-limited")),
    (FloodsRequests, Finds(NO_HANG)),
    (EndlessLine, Finds(LIMITS)),
    (Drips, Finds(NO_HANG)),
    (NeverReads, GivesUp("did not answer `initialize`")),
    (StopsReading, Finds(NO_HANG)),
    (IgnoresReads, Finds("jsonrpc/request-answered")),
    (OutlivesItsInput, Finds("stdio/exit-on-eof")),
    (LeavesChildren, Finds(LIMITS)),
    (LeavesDaemons, Finds(LIMITS)),
    (PagesForEver, Finds(LIMITS)),
    (CircularSchema, Finds(OUTPUT)),
    (RecursiveSchema, Finds(OUTPUT)),
    (ExplodingSchema, Finds(LIMITS)),
    (LongSchema, Finds(LIMITS)),
    (SlowPattern, ExceedsLimit(OUTPUT, Verdict::Inconclusive)),
    (HugePattern, ExceedsLimit(OUTPUT, Verdict::Inconclusive)),
    (HugeText, Finds(LIMITS)),
    (ManyObjects, Finds(LIMITS)),
    (DeepNesting, Finds(LIMITS)),
    (HugeNumbers, Finds(LIMITS)),
    (DuplicateKeys, ExceedsLimit(OUTPUT, Verdict::Pass)),
    (BrokenUtf8, Finds("transport/utf8")),
];

const ON_HTTP: &[(Behaviour, Outcome)] = &[
    (EndlessBodies, Finds("http/stream-includes-response")),
    (HugeText, Finds(LIMITS)),
    (Drips, Finds("jsonrpc/request-answered")),
];

pub fn cases() -> Vec<Trial> {
    let mut cases = Vec::new();
    let mut add = |name: String, test: Box<dyn FnOnce() + Send>| {
        cases.push(crate::case(format!("hostile::{name}"), test));
    };

    for (transport, servers) in [(Transport::Http, ON_HTTP), (Transport::Stdio, ON_STDIO)] {
        for &(behaviour, outcome) in servers {
            let name = format!("{} on {}", behaviour.name(), transport.name());
            add(name, Box::new(move || survives(transport, behaviour, outcome)));
        }
    }

    for (name, command) in [("check", CHECK), ("fuzz", "fuzz --call all")] {
        for delay in [0, 5, 40, 300].map(Duration::from_millis) {
            add(format!("Ctrl-C {delay:?} into {name}"), Box::new(move || is_interrupted(command, delay)));
        }
    }

    add("a full disk".into(), Box::new(a_full_disk));
    add("a closed stdout".into(), Box::new(a_closed_stdout));
    cases
}

fn against(mut run: Run, transport: Transport, behaviour: Behaviour) -> Run {
    // A server that outlives its input also ignores SIGTERM. The cap on memory is for mcproof alone.
    let trap = if behaviour == OutlivesItsInput { "trap '' TERM" } else { ":" };
    let script = format!("{trap}; ulimit -S -v \"$(ulimit -H -v)\"; exec \"$@\"");
    let (program, name) = (this_program(), behaviour.name());
    let mut server = vec!["--", "sh", "-c", &script, "sh", &program, hostile_server::ROLE, &name];

    if transport == Transport::Http {
        run = run.args(&["--url", "http://127.0.0.1:{port}/"]);
        server.push("{port}");
    }
    run.args(&server)
}

/// Only a case that has to end by a time-out gets a short one. The others must not fail on a busy machine.
fn options(transport: Transport, behaviour: Behaviour) -> &'static str {
    match behaviour {
        NeverReads => "--timeout 2m --startup-timeout 1s",
        IgnoresReads => "--timeout 3s --startup-timeout 5s",
        Drips if transport == Transport::Http => "--timeout 3s --startup-timeout 5s",
        // These never get past `tools/list`, so each further scenario would only wait for that again.
        FloodsStdout | FloodsBraces | FloodsRequests | EndlessLine | Drips | StopsReading => {
            "--timeout 3s --startup-timeout 5s --only scenario:server/lists"
        }
        // This scenario reads all the resources at once. Each further read would only cost another 256 MiB.
        EndlessBodies => "--timeout 2m --only scenario:server/lists",
        _ => "--timeout 2m",
    }
}

fn survives(transport: Transport, behaviour: Behaviour, outcome: Outcome) {
    let run = mcproof(&format!("{CHECK} {}", options(transport, behaviour)));
    let done = against(run, transport, behaviour).through("ulimit -S -v 524288; exec \"$@\"").finish();
    assert_nothing_left(&done);

    let has_finding = |rule| done.report().findings.iter().any(|finding| finding.rule == rule);
    match outcome {
        Finds(rule) => assert!(has_finding(rule), "{}", done.stdout),
        ExceedsLimit(rule, verdict) => {
            assert!(has_finding(LIMITS), "{}", done.stdout);
            assert_eq!(done.report().runs[0].verdicts[rule], verdict, "{}", done.stdout);
        }
        GivesUp(cause) => {
            done.gives_up(&[cause]);
        }
    }
}

fn assert_nothing_left(done: &Finished) {
    let Finished { status, stderr, .. } = done;
    assert!(matches!(status, Some(0..=2)) && !stderr.contains("panicked"), "{status:?}: {stderr}");

    for id in std::fs::read_to_string(done.path(hostile_server::PROCESS_IDS)).unwrap_or_default().lines() {
        assert!(!Path::new("/proc").join(id).exists(), "the process {id} is left");
    }
    assert_eq!(done.path("tmp").read_dir().unwrap().count(), 0, "a scratch folder is left");
}

fn a_full_disk() {
    let server = [BINARY, "serve", "--fault", "ping/answered-empty"];
    let done = mcproof("check --revision 2025-11-25 --report junit=/dev/full").on(&server).exits(2);
    assert_contains(&done.stderr, "could not write /dev/full: No space left on device");
    assert_contains(&done.stdout, "fail ping/answered-empty");

    // No file can grow, and the earlier report stays whole.
    let run = mcproof("check --revision 2025-11-25").file("report.json", "earlier").args(&["--"]).args(&server);
    let done = run.through("trap '' XFSZ; ulimit -f 0; exec \"$@\"").finish().exits(2);
    assert_contains(&done.stdout, "A reproducer was not saved");
    assert_eq!(done.json(), "earlier");
}

fn a_closed_stdout() {
    let check = || against(mcproof(CHECK), Transport::Stdio, BrokenUtf8);

    for script in ["exec \"$@\" >&- 2>&-", "exec \"$@\" >/dev/full"] {
        let done = check().through(script).finish().exits(1);
        assert_nothing_left(&done);
        assert!(!done.report().findings.is_empty());
    }

    let mut running = check().start();
    drop(running.child.stdout.take());
    assert_nothing_left(&running.finish().exits(1));
}

fn is_interrupted(command: &str, delay: Duration) {
    let running = against(mcproof(command), Transport::Stdio, LeavesChildren).start();

    // Before its first server, mcproof has nothing to clean up, and dies of the signal like any program.
    while !running.path(hostile_server::PROCESS_IDS).exists() {
        thread::sleep(Duration::from_millis(1));
    }
    thread::sleep(delay);

    running.signal("INT");
    assert_nothing_left(&running.finish());
}
