//! Checks and times the contenders of one case, interleaved round by round.

use crate::contender::{Batch, Contender, Role};
use crate::options::Options;
use std::time::Duration;

/// Shorter calls are repeated until a batch takes about this many seconds.
const BATCH_SECONDS: f64 = 2e-3;
/// Shorter calls depend on what the last contender left in the cache, so they get a warm-up.
const WARM_UP_SECONDS: f64 = 10e-3;
/// Idle workers spin for a while, on the cores that the next contender needs.
const SPIN_DOWN: Duration = Duration::from_millis(15);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Right,
    Wrong,
    Unchecked,
}

pub struct Outcome {
    pub name: &'static str,
    pub role: Role,
    pub answer: Answer,
    /// One call's time in the best round.
    pub seconds: f64,
    pub rounds: usize,
}

impl Outcome {
    /// A peer whose long calls are far slower than the best peer's is not worth more rounds.
    fn is_out_of_reach(&self, best_peer: f64) -> bool {
        let margin = match self.rounds {
            0 => return false,
            1 => 2.0,
            _ => 1.25,
        };
        self.role == Role::Peer && self.seconds > WARM_UP_SECONDS.max(margin * best_peer)
    }
}

pub struct Race<'a> {
    pub dst: &'a mut [u8],
    /// What the destination holds before a checked call; poison if `None`.
    pub initial: Option<&'a [u8]>,
    pub expected: &'a [u8],
}

impl Race<'_> {
    pub fn run(mut self, contenders: Vec<Contender>, options: &Options) -> Vec<Outcome> {
        let settle = || {
            if options.threads > 1 {
                std::thread::sleep(SPIN_DOWN);
            }
        };
        let (mut running, mut outcomes) = (Vec::new(), Vec::new());
        for mut contender in contenders {
            if options.wants_contender(contender.name) {
                settle();
                if let Some(outcome) = self.first_call(&mut contender, options.check) {
                    running.push(contender);
                    outcomes.push(outcome);
                }
            }
        }
        for round in 0..options.rounds {
            let best = best_peer(&outcomes).map_or(f64::INFINITY, |peer| peer.seconds);
            for (contender, outcome) in running.iter_mut().zip(&mut outcomes) {
                if outcome.rounds <= round && !outcome.is_out_of_reach(best) {
                    settle();
                    outcome.seconds = outcome.seconds.min(self.round(contender, outcome.seconds));
                    outcome.rounds += 1;
                }
            }
        }
        outcomes
    }

    /// Checks the answer and estimates the time. A long call also counts as the first round.
    fn first_call(&mut self, contender: &mut Contender, checked: bool) -> Option<Outcome> {
        match self.initial {
            Some(initial) => self.dst.copy_from_slice(initial),
            None if checked => self.dst.fill(0xff),
            None => {}
        }
        let seconds = (contender.run)(self.dst, Batch { calls: 1, checked })?.as_secs_f64();
        let answer = if !checked {
            Answer::Unchecked
        } else if *self.dst == *contender.own_answer.unwrap_or(self.expected) {
            Answer::Right
        } else {
            Answer::Wrong
        };
        // One short call is below the clock's resolution, so it must not stand as the best time.
        let long = seconds >= WARM_UP_SECONDS;
        Some(Outcome {
            name: contender.name,
            role: contender.role,
            answer,
            seconds: if long { seconds } else { f64::INFINITY },
            rounds: usize::from(long),
        })
    }

    fn round(&mut self, contender: &mut Contender, best: f64) -> f64 {
        let mut time = |calls| {
            let elapsed = (contender.run)(self.dst, Batch { calls, checked: false });
            elapsed.expect("it took this case before").as_secs_f64() / calls as f64
        };
        if best.is_finite() && best >= WARM_UP_SECONDS {
            return time(1);
        }
        let mut estimate = time(1).min(best);
        loop {
            let calls = (BATCH_SECONDS / estimate.max(1e-9)).ceil();
            estimate = time(calls as u64);
            if estimate * calls >= BATCH_SECONDS / 2.0 {
                return estimate;
            }
        }
    }
}

/// The fastest peer that did not give a wrong answer.
pub fn best_peer(outcomes: &[Outcome]) -> Option<&Outcome> {
    let counts = |outcome: &&Outcome| outcome.role == Role::Peer && outcome.answer != Answer::Wrong;
    outcomes.iter().filter(counts).min_by(|a, b| a.seconds.total_cmp(&b.seconds))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_contender_that_writes_nothing_is_wrong_and_never_best() {
        let options = Options::parse(&["permute".into()]).unwrap();
        let contenders = vec![
            Contender::new("honest", Role::Peer, |dst: &mut [u8], _| {
                dst.fill(7);
                Duration::from_secs(2)
            }),
            Contender::new("idle", Role::Peer, |_: &mut [u8], _| Duration::from_secs(1)),
        ];
        let race = Race { dst: &mut [0; 4], initial: None, expected: &[7; 4] };
        let outcomes = race.run(contenders, &options);
        assert_eq!(outcomes[1].answer, Answer::Wrong);
        assert_eq!(best_peer(&outcomes).unwrap().name, "honest");
    }
}
