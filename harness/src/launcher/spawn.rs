//! Runs the user's commands, with the folder and the environment that the user asked for.

use super::{
    Group, Placeholders,
    supervise::{describe_exit, finish_reading},
    tail::Tail,
};
use crate::{Error, config::Config, inside::Channel};
use std::{path::PathBuf, process::Stdio};
use tokio::{
    process::{ChildStderr, ChildStdout},
    time::timeout,
};

/// A command that has been started. Its stdin is still with the group.
pub struct Spawned {
    pub group: Group,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

pub fn spawn(
    config: &Config,
    words: &[String],
    placeholders: Placeholders,
    hook: Option<&Channel>,
) -> Result<Spawned, Error> {
    let program = placeholders.expand(&words[0]);
    let cwd = config.cwd.as_ref().map(|cwd| PathBuf::from(placeholders.expand(&cwd.to_string_lossy())));
    if let Some(cwd) = &cwd
        && !cwd.is_dir()
    {
        return Err(Error::Process(format!("there is no folder {} to start `{program}` in", cwd.display())));
    }

    let mut group = Group::start(&program, cwd.as_deref(), |command| {
        command.args(words[1..].iter().map(|word| placeholders.expand(word)));
        for name in &config.unset {
            command.env_remove(name);
        }
        command.envs(config.env.iter().map(|(name, value)| (name, placeholders.expand(value))));
        if let Some(hook) = hook {
            let given = |name: &str| match command.as_std().get_envs().find(|(changed, _)| *changed == name) {
                Some((_, value)) => value.map(Into::into),
                None => std::env::var_os(name),
            };
            command.envs(hook.variables(given));
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    })?;

    match group.take_output() {
        Some((stdout, stderr)) => Ok(Spawned { group, stdout, stderr }),
        None => Err(Error::Process(format!("the pipes of `{program}` were not opened"))),
    }
}

/// Runs the user's reset command, if there is one, to its end.
pub async fn run_reset_command(config: &Config, placeholders: Placeholders<'_>) -> Result<(), Error> {
    if config.reset.is_empty() {
        return Ok(());
    }

    let spawned = spawn(config, &config.reset, placeholders, None).map_err(|error| error.in_option("--reset"))?;
    let Spawned { mut group, stdout, stderr } = spawned;
    let output = Tail::default();
    let readers = [output.drain(stdout), output.drain(stderr)];

    let how = match timeout(config.startup_timeout, group.wait()).await {
        Ok(Ok(status)) if status.success() => return Ok(()),
        Ok(status) => describe_exit(status),
        Err(_) => "did not end within --startup-timeout".into(),
    };

    drop(group);
    finish_reading(readers).await;
    Err(Error::Process(format!("the reset command {how}\n{}", output.last_lines()).trim_end().into()))
}
