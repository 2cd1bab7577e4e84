//! Checks that nothing scales worse than its work. Each command and action is timed at the usual size and at ten times
//! that size.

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

const ROUNDS: usize = 9;

/// How the amount of work changes at ten times the size.
#[derive(Clone, Copy)]
enum Scaling {
    Same,
    Tenfold,
}

/// The timings at one size.
#[derive(Default)]
struct Timings(Vec<(String, Scaling, Vec<f64>)>);

impl Timings {
    fn time<T>(&mut self, name: &str, scaling: Scaling, work: impl FnOnce() -> Result<T>) -> Result<()> {
        let milliseconds = timed(work)?;
        match self.0.iter_mut().find(|(known, ..)| known == name) {
            Some((.., times)) => times.push(milliseconds),
            None => self.0.push((name.into(), scaling, vec![milliseconds])),
        }
        Ok(())
    }
}

pub fn measure(_: &Bench) -> Result<Vec<Figure>> {
    let mut sizes = [(Scene::build(1)?, Timings::default()), (Scene::build(10)?, Timings::default())];
    for _ in 0..ROUNDS {
        for (scene, timings) in &mut sizes {
            actions::time_round(scene, timings)?;
            commands::time_round(scene, timings)?;
        }
    }
    for (scene, timings) in &mut sizes {
        let mut stage = Stage::build(scene.scale)?;
        (0..ROUNDS).try_for_each(|_| stage.time_round(timings))?;
        daemon::time_once(scene, timings)?;
        suite::time_once(scene, timings)?;
        actions::time_once(scene, timings)?;
        commands::time_once(scene, timings)?;
    }
    let [(_, Timings(usual)), (_, Timings(tenfold))] = sizes;
    for action in Action::NAMES {
        ensure!(usual.iter().any(|(name, ..)| name == action), "the action `{action}` is not timed");
    }
    let figure = |((name, scaling, usual), (.., tenfold)): ((String, Scaling, _), (_, _, _))| {
        let figure = Figure::new(format!("`{name}`, tenfold"), median(tenfold), " ms").beside("usual", median(usual));
        // A factor of 2 allows for noise and cache misses, and still catches the next order of growth.
        figure.at_most(match scaling {
            Scaling::Same => 2.0,
            Scaling::Tenfold => 20.0,
        })
    };
    Ok(usual.into_iter().zip(tenfold).map(figure).collect())
}
