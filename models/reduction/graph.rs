//! What has been learnt about the threads, from executions of the real code.

use std::hash::{Hash, Hasher};

use poolspec::sync::Time;
use rustc_hash::{FxHashMap, FxHashSet};

use super::state::{Name, Object, Shared, Step};
use crate::harness::runtime::{Access, Describe};

/// A state of one thread, about to take one step.
pub type Node = u32;

/// The node of a thread that has ended, or has not been started.
pub const GONE: Node = 0;
/// Where the first thread starts.
pub const FIRST: Node = 1;

/// How far a move has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Fresh,
    /// It has only taken locks. That can only disable other threads, so it could have waited until
    /// just before the next step.
    Locking,
    Committed,
}

pub struct Graph {
    steps: Vec<Step>,
    /// Where a thread goes from a node, by what its step told it.
    edges: FxHashMap<(Node, u64), Node>,
    /// Where the thread starts that a node spawns, by its number.
    children: FxHashMap<(Node, u64), Node>,
    merges: FxHashMap<Name, Node>,
    names: FxHashMap<Vec<u8>, Name>,
    objects: FxHashMap<Name, Object>,
    nestings: FxHashSet<(Object, Object)>,
    uses: Vec<Use>,
    /// The objects that were known to be contended when the current pass began.
    contended: Vec<bool>,
    /// An object has turned out to be contended since then.
    stale: bool,
}

/// What racing threads have done to an object.
#[derive(Clone, Copy, Default)]
struct Use {
    threads: u8,
    written: bool,
}

impl Use {
    fn is_contended(self) -> bool {
        self.written && self.threads.count_ones() > 1
    }
}

impl Graph {
    pub fn new() -> Self {
        Self {
            steps: vec![Step::Finish, Step::Start],
            edges: FxHashMap::default(),
            children: FxHashMap::default(),
            merges: FxHashMap::default(),
            names: FxHashMap::default(),
            objects: FxHashMap::default(),
            nestings: FxHashSet::default(),
            uses: Vec::new(),
            contended: Vec::new(),
            stale: false,
        }
    }

    pub fn step(&self, node: Node) -> Step {
        self.steps[node as usize]
    }

    pub fn next(&self, node: Node, learnt: u64) -> Option<Node> {
        self.edges.get(&(node, learnt)).copied()
    }

    pub fn child(&self, node: Node, number: u64) -> Node {
        self.children[&(node, number)]
    }

    fn add(&mut self, step: Step) -> Node {
        self.steps.push(step);
        self.steps.len() as Node - 1
    }

    pub fn add_child(&mut self, node: Node, number: u64) -> Node {
        if !self.children.contains_key(&(node, number)) {
            let start = self.add(Step::Start);
            self.children.insert((node, number), start);
        }
        self.child(node, number)
    }

    /// Records that a thread which learnt this at that node went on to `step`. With `merge`, it is
    /// then in the one state of that name.
    ///
    /// # Panics
    /// If it did something else before. Then the reduction's premises do not hold.
    pub fn link(&mut self, from: (Node, u64), step: Step, merge: Option<Name>) -> Node {
        let known = self.edges.get(&from).copied();
        let node = match merge {
            Some(name) => self.merges.get(&name).copied(),
            None => known,
        };
        let node = node.unwrap_or_else(|| self.add(step));
        self.merges.extend(merge.map(|name| (name, node)));
        let expected = *self.edges.entry(from).or_insert(node);
        assert!(
            expected == node && self.step(node) == step,
            "a thread took {step:?} where it once took {:?}, after {:?}: it depends on something \
             that the backend cannot see, or that `remember_only` or a `Hash` leaves out",
            self.step(expected),
            self.step(from.0),
        );
        node
    }

    /// Values are compared whole, so two never share a name.
    pub fn name_of(&mut self, bytes: &[u8]) -> Name {
        self.names.get(bytes).copied().unwrap_or_else(|| {
            let name = self.names.len() as Name + 1;
            self.names.insert(bytes.to_vec(), name);
            name
        })
    }

    pub fn name(&mut self, value: impl Hash) -> Name {
        let text = Text::of(&|mut hasher| value.hash(&mut hasher), &[]);
        self.name_of(&text.bytes)
    }

    pub fn object(&mut self, origin: impl Hash) -> Object {
        let (name, fresh) = (self.name(origin), self.objects.len() as Object);
        self.uses.resize(self.objects.len() + 1, Use::default());
        *self.objects.entry(name).or_insert(fresh)
    }

    /// Takes a step, and gives what the thread learns from it.
    pub fn take(
        &mut self,
        shared: &mut Shared,
        thread: usize,
        step: Step,
        phase: &mut Phase,
    ) -> u64 {
        *phase = match (*phase, step) {
            (Phase::Fresh | Phase::Locking, Step::Lock(_)) => Phase::Locking,
            (Phase::Locking, _) if self.is_private(shared, step) => Phase::Locking,
            _ => Phase::Committed,
        };
        if let Step::Access(object, _) | Step::Lock(object) = step
            && shared.racing
        {
            let used = &mut self.uses[object as usize];
            let was_contended = used.is_contended();
            used.threads |= 1 << thread;
            used.written |= !matches!(step, Step::Access(_, Access::Load));
            self.stale |= used.is_contended() != was_contended;
        }
        shared.take(thread, step, |facts| self.name(facts))
    }

    /// Whether no other thread's step can affect this one, or be affected by it.
    fn is_private(&self, shared: &Shared, step: Step) -> bool {
        match step {
            Step::Access(object, _) | Step::Lock(object) => {
                self.contended.get(object as usize) != Some(&true)
            }
            Step::Now => !shared.clock_races,
            step => matches!(step, Step::Merge | Step::Create(..) | Step::Record(_)),
        }
    }

    /// Whether `step` belongs to the move that the thread is making.
    pub fn goes_on(&self, shared: &Shared, thread: usize, step: Step, phase: Phase) -> bool {
        // These can only enable other threads, so nothing is lost by taking them early.
        let only_enables = match step {
            Step::Park(deadline) => deadline == Time::NEVER || !shared.clock_races,
            Step::Unlock(..) | Step::Rest(_) | Step::Finish => true,
            // No other thread can run at these.
            Step::ReadFacts | Step::EndRace => true,
            _ => false,
        };
        let joins = only_enables || phase == Phase::Locking || self.is_private(shared, step);
        (joins || !shared.racing) && shared.allows(thread, step)
    }

    /// Records that a thread took `inner` while it held `outer`.
    ///
    /// # Panics
    /// If the locks have no fixed order. Joining steps into moves could then hide a deadlock.
    pub fn order_locks(&mut self, outer: Object, inner: Object) {
        if self.nestings.insert((outer, inner)) {
            let mut unexplored = vec![inner];
            while let Some(lock) = unexplored.pop() {
                assert!(
                    lock != outer,
                    "deadlock: locks are taken in opposite orders"
                );
                unexplored.extend(
                    self.nestings
                        .iter()
                        .filter(|it| it.0 == lock)
                        .map(|it| it.1),
                );
            }
        }
    }

    pub fn begin_pass(&mut self) {
        self.contended = self.uses.iter().map(|used| used.is_contended()).collect();
        self.stale = false;
    }

    /// Whether this pass has taken a step at once that it should not have.
    pub fn is_stale(&self) -> bool {
        self.stale
    }
}

/// A value, written out by its `Hash`, with a label in the place of each job's id.
pub struct Text<'a> {
    pub bytes: Vec<u8>,
    /// The last job met that has no label.
    pub stranger: Option<u128>,
    labels: &'a [(u128, u32)],
}

impl<'a> Text<'a> {
    pub fn of(value: Describe<'_>, labels: &'a [(u128, u32)]) -> Self {
        let mut text = Self {
            bytes: Vec::with_capacity(128),
            stranger: None,
            labels,
        };
        value(&mut text);
        text
    }
}

impl Hasher for Text<'_> {
    fn write(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn write_u128(&mut self, job: u128) {
        match self.labels.iter().find(|(id, _)| *id == job) {
            Some(&(_, label)) => self.write_u32(label),
            None => self.stranger = Some(job),
        }
    }

    fn finish(&self) -> u64 {
        unreachable!("the bytes are compared, not a digest of them")
    }
}
