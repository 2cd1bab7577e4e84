//! Times the commands that work on a world, a host or a store, from launch to exit.

use anyhow::Result;

use super::Scaling::{self, Same, Tenfold};
use super::Timings;
use super::scene::{AGENT, JOB, Scene};

/// Times each repeatable command once. The scene is unchanged afterwards, except for a few more messages.
pub fn time_round(scene: &Scene, timings: &mut Timings) -> Result<()> {
    let mut run = |command, scaling, arguments: &[&str]| time(scene, timings, command, scaling, arguments);

    run("agentwire exec", Tenfold, &["--config", &scene.config, "true"])?;
    run("agentwire ctl", Same, &["unhide", AGENT])?;

    // Each of these reads the list of agents, to find one by its name.
    run("openbot-cli list", Tenfold, &[])?;
    run("openbot-cli run", Tenfold, &[AGENT, "Hello"])?;
    run("openbot-cli routine run", Tenfold, &[AGENT, "wake"])?;
    run("openbot-cli answer", Tenfold, &[AGENT, &scene.question()?, "Debug"])?;
    let approval = scene.approval()?;
    run("openbot-cli pending", Tenfold, &[AGENT])?;
    run("openbot-cli approve", Tenfold, &[AGENT, &approval])?;
    run("openbot-cli status", Tenfold, &[AGENT, &scene.host.complete(AGENT, "Hello")?])?;
    run("openbot-cli agent set-model", Tenfold, &[AGENT, "claude-opus-5-5"])?;
    run("openbot-cli agent set-account", Tenfold, &[AGENT, "default"])?;
    run("openbot-cli agent new-chat", Tenfold, &[AGENT])?;

    run("agent_cron job add", Same, &["--name", "new", "--cron", "@daily", "--prompt", "Hello"])?;
    for command in [
        "agent_cron job show",
        "agent_cron job pause",
        "agent_cron job resume",
        "agent_cron job run",
        "agent_cron job remove",
    ] {
        run(command, Same, &["new"])?;
    }
    run("agent_cron job logs --limit 1", Same, &[JOB])?;
    run("agent_cron job list", Tenfold, &[])
}

/// Times the command that is too slow to repeat.
pub fn time_once(scene: &Scene, timings: &mut Timings) -> Result<()> {
    time(scene, timings, "agent_cron job logs", Tenfold, &[JOB])
}

fn time(scene: &Scene, timings: &mut Timings, command: &str, scaling: Scaling, arguments: &[&str]) -> Result<()> {
    let words: Vec<_> = command.split(' ').chain(arguments.iter().copied()).collect();
    timings.time(command, scaling, || scene.run(words[0], &words[1..]))
}
