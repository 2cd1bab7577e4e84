//! Whether anything grows faster than its job: each command and action, at the usual size and at ten times that.

mod actions;
mod commands;
mod daemon;
mod puppet;
mod scene;
mod suite;

use agentwire_spec::control::Action;
use anyhow::{Result, ensure};

use self::puppet::Stage;
use self::scene::Scene;
use crate::bench::{Bench, Figure, median, timed};

const TOURS: usize = 9;

/// How much there is to do at ten times the size.
#[derive(Clone, Copy)]
enum Job {
    Same,
    Tenfold,
}

/// The times that were taken at one size.
#[derive(Default)]
struct Laps(Vec<(String, Job, Vec<f64>)>);

impl Laps {
    fn time<T>(&mut self, name: &str, job: Job, work: impl FnOnce() -> Result<T>) -> Result<()> {
        let milliseconds = timed(work)?;
        match self.0.iter_mut().find(|(known, ..)| known == name) {
            Some((.., times)) => times.push(milliseconds),
            None => self.0.push((name.into(), job, vec![milliseconds])),
        }
        Ok(())
    }
}

pub fn measure(_: &Bench) -> Result<Vec<Figure>> {
    let mut sizes = [(Scene::build(1)?, Laps::default()), (Scene::build(10)?, Laps::default())];
    for _ in 0..TOURS {
        for (scene, laps) in &mut sizes {
            actions::tour(scene, laps)?;
            commands::tour(scene, laps)?;
        }
    }
    for (scene, laps) in &mut sizes {
        let mut stage = Stage::build(scene.scale)?;
        (0..TOURS).try_for_each(|_| stage.tour(laps))?;
        daemon::finale(scene, laps)?;
        suite::finale(scene, laps)?;
        actions::finale(scene, laps)?;
        commands::finale(scene, laps)?;
    }
    let [(_, Laps(usual)), (_, Laps(tenfold))] = sizes;
    for action in Action::NAMES {
        ensure!(usual.iter().any(|(name, ..)| name == action), "the action `{action}` is not on the tour");
    }
    let figure = |((name, job, usual), (.., tenfold)): ((String, Job, _), (_, _, _))| {
        let figure = Figure::new(format!("`{name}`, tenfold"), median(tenfold), " ms").beside("usual", median(usual));
        // Room for noise and for caches that no longer fit, and far short of the next power.
        figure.at_most(match job {
            Job::Same => 2.0,
            Job::Tenfold => 20.0,
        })
    };
    Ok(usual.into_iter().zip(tenfold).map(figure).collect())
}
