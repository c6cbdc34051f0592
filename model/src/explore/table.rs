//! Numbers for values and states, so that a state of the world is a few integers and no transition is computed twice.

use foldhash::{HashMap, quality::FixedState};
use std::{
    hash::{BuildHasher, Hash, Hasher},
    ops::Index,
    rc::Rc,
};

pub type Id = u32;

/// How many states a table keeps whole. A depth-first search seldom returns to any but the latest.
const STATES_KEPT: usize = 4096;

/// Computes two hashes in one walk of a value.
struct TwoHashers<H>([H; 2]);

macro_rules! write_to_both {
    ($($method:ident: $type:ty),*) => {
        $(fn $method(&mut self, value: $type) {
            for hasher in &mut self.0 {
                hasher.$method(value);
            }
        })*
    };
}

impl<H: Hasher> Hasher for TwoHashers<H> {
    write_to_both!(write: &[u8], write_u8: u8, write_u32: u32, write_u64: u64, write_usize: usize);

    fn finish(&self) -> u64 {
        self.0[0].finish()
    }
}

/// Values, each kept once under an id.
pub struct Pool<T> {
    ids: HashMap<[u64; 2], Id>,
    values: Vec<T>,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self { ids: HashMap::default(), values: Vec::new() }
    }
}

impl<T> Pool<T> {
    /// The id of the value with this key, which is made if the key is new. Keys are compared by a 128-bit hash.
    pub fn intern(&mut self, key: impl Hash, make: impl FnOnce() -> T) -> Id {
        let mut hashers = TwoHashers([1, 2].map(|seed| FixedState::with_seed(seed).build_hasher()));
        key.hash(&mut hashers);

        *self.ids.entry(hashers.0.map(|hasher| hasher.finish())).or_insert_with(|| {
            self.values.push(make());
            (self.values.len() - 1) as Id
        })
    }
}

impl<T> Index<Id> for Pool<T> {
    type Output = T;

    fn index(&self, id: Id) -> &T {
        &self.values[id as usize]
    }
}

/// A deterministic part of the world: the client's side, or a server process.
pub trait Component: Clone + Hash {
    type Input: Copy + Eq + Hash;
    type Output: Clone;
    /// What all its states share. No output may depend on what earlier inputs have left in it.
    type Context;

    /// `None` if the input cannot be taken in this state.
    fn apply(&mut self, input: Self::Input, context: &mut Self::Context) -> Option<Self::Output>;
}

/// How a state was first reached.
enum Origin<C: Component> {
    Root(Rc<C>),
    After(Id, C::Input),
}

/// The next state and the output, if the input can be taken.
type Transition<C> = Option<(Id, <C as Component>::Output)>;

/// The states and transitions of one component.
///
/// A state takes kilobytes, so the table keeps only the latest whole. It computes any other again from its origin.
pub struct Table<C: Component> {
    origins: Pool<Origin<C>>,
    transitions: HashMap<(Id, C::Input), Transition<C>>,
    /// Each state has one slot, chosen by its id.
    kept: Vec<Option<(Id, Rc<C>)>>,
}

impl<C: Component> Default for Table<C> {
    fn default() -> Self {
        Self { origins: Pool::default(), transitions: HashMap::default(), kept: vec![None; STATES_KEPT] }
    }
}

impl<C: Component> Table<C> {
    /// The id of a state that a search starts from.
    pub fn root(&mut self, state: &C) -> Id {
        self.origins.intern(state, || Origin::Root(Rc::new(state.clone())))
    }

    pub fn step(&mut self, from: Id, input: C::Input, context: &mut C::Context) -> Transition<C> {
        if let Some(known) = self.transitions.get(&(from, input)) {
            return known.clone();
        }

        let mut state = C::clone(&self.state(from, context));
        let transition = state.apply(input, context).map(|output| {
            let id = self.origins.intern(&state, || Origin::After(from, input));
            self.keep(id, state);
            (id, output)
        });

        self.transitions.insert((from, input), transition.clone());
        transition
    }

    fn keep(&mut self, id: Id, state: C) -> Rc<C> {
        let state = Rc::new(state);
        self.kept[id as usize % STATES_KEPT] = Some((id, state.clone()));
        state
    }

    fn state(&mut self, id: Id, context: &mut C::Context) -> Rc<C> {
        if let Some((kept, state)) = &self.kept[id as usize % STATES_KEPT]
            && *kept == id
        {
            return state.clone();
        }

        match self.origins[id] {
            Origin::Root(ref state) => state.clone(),
            Origin::After(parent, input) => {
                let mut state = C::clone(&self.state(parent, context));
                state.apply(input, context);
                self.keep(id, state)
            }
        }
    }
}
