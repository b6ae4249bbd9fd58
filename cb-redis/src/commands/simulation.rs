//! Many processes with real breakers give commands through a model of the script, under delays, lost
//! messages, partitions, restarts, flushes and rollbacks. Afterwards they must all agree, on a
//! command that no confirmed one came after.

use std::time::Duration;

use cb_core::fleet::Command;
use cb_core::{Breaker, Mode};
use fastrand::Rng;

use super::{Commands, Replica, Target};

const PROCESSES: usize = 12;
const KEYS: [Option<&str>; 4] = [None, Some("a"), Some("b"), Some("c")];
const COMMANDS: [Command; 4] = [
    Command::Reset,
    Command::SetMode(Mode::Auto),
    Command::SetMode(Mode::ForcedOpen),
    Command::SetMode(Mode::ForcedClosed),
];

/// The longest that a request or a reply is on its way. All times are milliseconds.
const MAX_DELAY: u64 = 200;

/// One command, as the operator saw it.
#[derive(Debug)]
struct Given {
    key: Option<&'static str>,
    command: Command,
    at: u64,
    /// The latest that it can have taken its place in the order.
    settled: u64,
    is_confirmed: bool,
}

enum Step {
    Idle,
    Request { arrives: u64, sent: u64, proposal: Option<Commands> },
    Reply { arrives: u64, sent: u64, now: u64, stored: Commands, has_written: bool },
}

struct Process {
    breaker: Breaker,
    replica: Replica,
    started: u64,
    cut_off_until: u64,
    wants_sync: bool,
    step: Step,
    /// What it last saw in Redis, which stands for the version.
    seen: Commands,
    /// Indexes of the commands that wait for confirmation, and of those in the current sync.
    queued: Vec<usize>,
    confirming: Vec<usize>,
}

impl Process {
    fn start(now: u64, rng: &mut Rng) -> Self {
        let breaker = Breaker::builder("simulated").build().unwrap();
        for key in KEYS.into_iter().flatten().filter(|_| rng.bool()) {
            drop(breaker.keyed(key));
        }
        Self {
            breaker,
            replica: Replica::default(),
            started: now,
            cut_off_until: 0,
            wants_sync: true,
            step: Step::Idle,
            seen: Commands::default(),
            queued: Vec::new(),
            confirming: Vec::new(),
        }
    }

    fn uptime(&self, now: u64) -> Duration {
        Duration::from_millis(now - self.started)
    }

    fn handle(&self, key: Option<&str>) -> Breaker {
        key.map_or_else(|| self.breaker.clone(), |key| self.breaker.keyed(key))
    }
}

struct World {
    rng: Rng,
    now: u64,
    redis: Commands,
    backup: Commands,
    processes: Vec<Process>,
    given: Vec<Given>,
}

impl World {
    fn new(seed: u64) -> Self {
        let (mut rng, now) = (Rng::with_seed(seed), 1_000_000);
        let processes = (0..PROCESSES).map(|_| Process::start(now, &mut rng)).collect();
        let (redis, backup) = Default::default();
        Self { rng, now, redis, backup, processes, given: Vec::new() }
    }

    fn disturb(&mut self) {
        let index = self.rng.usize(..PROCESSES);
        match self.rng.u32(..400) {
            0..6 => self.give(index, true),
            6..9 => self.give(index, false),
            9..15 => self.processes[index].cut_off_until = self.now + self.rng.u64(..8000),
            15..19 if self.is_spare(Some(index)) => {
                self.abandon(index);
                self.processes[index] = Process::start(self.now, &mut self.rng);
            }
            19..21 if self.is_spare(None) => self.redis = Commands::default(),
            21..23 if self.is_spare(None) => self.redis = self.backup.clone(),
            23..25 => self.backup = self.redis.clone(),
            25..100 => self.overhear(index),
            _ => {}
        }
    }

    /// A record brings a command, even to a process that can't reach the list.
    fn overhear(&mut self, index: usize) {
        let (key, process) = (self.rng.choice(KEYS).unwrap(), &mut self.processes[index]);
        if let Some(changes) = self.redis.own(key).and_then(|own| process.replica.learn(key, own)) {
            changes.apply(&process.breaker);
            process.wants_sync = true;
        }
    }

    /// Whether all that a process knows, or with `None` Redis, is also known elsewhere. No design
    /// can keep a command whose every copy is gone.
    fn is_spare(&self, loser: Option<usize>) -> bool {
        let copies = self.processes.iter().enumerate();
        let copies = copies.map(|(index, process)| (Some(index), process.replica.commands()));
        let (lost, kept): (Vec<_>, Vec<_>) =
            copies.chain([(None, &self.redis)]).partition(|(owner, _)| *owner == loser);
        KEYS.iter()
            .all(|&key| kept.iter().any(|(_, copy)| copy.latest(key) >= lost[0].1.latest(key)))
    }

    fn give(&mut self, index: usize, confirms: bool) {
        let (key, command) = (self.rng.choice(KEYS).unwrap(), self.rng.choice(COMMANDS).unwrap());
        let process = &mut self.processes[index];
        if confirms {
            process.queued.push(self.given.len());
        } else {
            process.handle(key).obey(command, |_| false);
            process.replica.give(key.map(str::to_owned), command, process.uptime(self.now));
        }
        process.wants_sync = true;
        // One that is held up keeps its place, give or take the time that a request is on its way.
        let settled = self.now + 2 * MAX_DELAY;
        self.given.push(Given { key, command, at: self.now, settled, is_confirmed: false });
    }

    /// Ends a sync with no answer. Its commands may or may not have been stored.
    fn abandon(&mut self, index: usize) {
        let process = &mut self.processes[index];
        for given in process.confirming.drain(..) {
            self.given[given].settled = self.now;
        }
        (process.step, process.wants_sync) = (Step::Idle, true);
    }

    fn advance(&mut self, index: usize) {
        let (now, arrives) =
            (self.now, self.now + self.rng.u64(..MAX_DELAY).min(self.rng.u64(..MAX_DELAY)));
        let process = &mut self.processes[index];
        // Its tick, which makes up for lost messages.
        process.wants_sync |= self.rng.u32(..300) == 0;
        match std::mem::replace(&mut process.step, Step::Idle) {
            _ if now < process.cut_off_until => {
                process.queued.clear();
                self.abandon(index);
            }
            Step::Idle if process.wants_sync => {
                process.wants_sync = false;
                process.confirming = std::mem::take(&mut process.queued);
                process.replica.restate(Vec::new()).apply(&process.breaker);
                process.step = Step::Request { arrives, sent: now, proposal: None };
            }
            Step::Request { arrives: due, sent, proposal } if due <= now => {
                let written = proposal.filter(|_| process.seen == self.redis);
                let has_written = written.map(|written| self.redis = written).is_some();
                process.step =
                    Step::Reply { arrives, sent, now, stored: self.redis.clone(), has_written };
                for peer in &mut self.processes {
                    peer.wants_sync |= has_written && self.rng.u32(..4) > 0;
                }
            }
            Step::Reply { arrives: due, sent, now: read_at, stored, has_written } if due <= now => {
                process
                    .replica
                    .merge(&stored, read_at, process.uptime(sent))
                    .apply(&process.breaker);
                if has_written {
                    for given in process.confirming.drain(..) {
                        (self.given[given].settled, self.given[given].is_confirmed) = (now, true);
                    }
                }
                let command = |&given: &usize| -> (Target, _) {
                    (self.given[given].key.map(str::to_owned), self.given[given].command)
                };
                let confirming: Vec<_> = process.confirming.iter().map(command).collect();
                let proposal = process.replica.propose(&confirming, read_at);
                if proposal != stored {
                    process.step = Step::Request { arrives, sent: now, proposal: Some(proposal) };
                }
                process.seen = stored;
            }
            waiting => process.step = waiting,
        }
    }

    fn run(&mut self, time: u64, is_disturbed: bool) {
        for _ in 0..time / 10 {
            self.now += 10;
            if is_disturbed {
                self.disturb();
            }
            (0..PROCESSES).for_each(|index| self.advance(index));
        }
    }

    fn settle(&mut self) {
        for process in &mut self.processes {
            process.cut_off_until = 0;
        }
        let is_quiet =
            |process: &Process| matches!(process.step, Step::Idle) && !process.wants_sync;
        for _ in 0..2 {
            self.processes.iter_mut().for_each(|process| process.wants_sync = true);
            let deadline = self.now + 60_000;
            while !self.processes.iter().all(is_quiet) {
                assert!(self.now < deadline, "the processes never stop writing");
                self.run(10, false);
            }
        }
    }

    /// The modes of the commands to `key` that no confirmed one came after.
    fn allowed_modes(&self, key: Option<&str>) -> Vec<Mode> {
        let covering = || self.given.iter().filter(|given| given.key.is_none() || given.key == key);
        let last_confirmed =
            covering().filter(|given| given.is_confirmed).map(|given| given.at).max();
        let standing = covering().filter(|given| Some(given.settled) >= last_confirmed);
        let untouched = last_confirmed.is_none().then_some(Mode::Auto);
        standing.map(|given| given.command.mode()).chain(untouched).collect()
    }
}

#[test]
fn after_any_disturbance_all_agree_on_the_last_confirmed_command() {
    let (mut checks, mut decisive) = (0, 0);
    for seed in 0..100 {
        let mut world = World::new(seed);
        for _ in 0..5 {
            world.run(6000, true);
            world.settle();
            world.processes.push(Process::start(world.now, &mut world.rng));
            world.processes.swap_remove(0);
            world.settle();
            for key in KEYS {
                let mode = |process: &Process| process.handle(key).snapshot().mode;
                let modes: Vec<_> = world.processes.iter().map(mode).collect();
                let allowed = world.allowed_modes(key);
                assert!(
                    modes.iter().all(|&mode| mode == modes[0]),
                    "seed {seed}, {key:?}: {modes:?}"
                );
                assert!(
                    allowed.contains(&modes[0]),
                    "seed {seed}, {key:?}: {modes:?}, not {allowed:?}"
                );
                checks += 1;
                decisive += usize::from(allowed.iter().all(|&mode| mode == modes[0]));
            }
        }
    }
    assert!(decisive * 3 > checks, "only {decisive} of {checks} checks had one right answer");
}
