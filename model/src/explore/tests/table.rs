//! A table computes each transition once, and computes again the states that it has dropped.

use crate::explore::table::{Component, Id, Table};

/// Adds up its inputs. It cannot take zero.
#[derive(Clone, Hash)]
struct Sum(u32);

impl Component for Sum {
    type Input = u32;
    type Output = u32;
    /// Counts the transitions that are computed.
    type Context = u32;

    fn apply(&mut self, term: u32, computed: &mut u32) -> Option<u32> {
        *computed += 1;
        if term == 0 {
            return None;
        }
        self.0 += term;
        Some(self.0)
    }
}

#[test]
fn two_ways_to_one_state_meet_and_neither_is_computed_twice() {
    let mut table = Table::default();
    let mut computed = 0;
    let root = table.root(&Sum(0));
    let mut follow = |terms: &[u32]| -> Option<Id> {
        terms.iter().try_fold(root, |state, term| Some(table.step(state, *term, &mut computed)?.0))
    };

    assert_eq!(follow(&[1, 2]), follow(&[2, 1]));
    assert_eq!(follow(&[1, 2]), follow(&[3]));
    assert_eq!(follow(&[0]), None);
    assert_eq!(computed, 6);
}

#[test]
fn a_state_that_has_been_dropped_is_computed_again() {
    let mut table = Table::default();
    let root = table.root(&Sum(0));
    let ids: Vec<_> = (1..10_000).map(|term| table.step(root, term, &mut 0).unwrap().0).collect();

    let mut computed = 0;
    assert_eq!(table.step(ids[6], 1, &mut computed).unwrap().1, 8);
    assert_eq!(computed, 2);
}
