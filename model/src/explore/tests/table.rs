//! States that are kept only as the way to them.

use crate::explore::table::{Component, Table};

#[derive(Clone, Hash)]
struct Sum(u32);

impl Component for Sum {
    type Input = u32;
    type Output = u32;
    /// Counts the transitions that are computed.
    type Context = u32;

    fn apply(&mut self, term: u32, computed: &mut u32) -> Option<u32> {
        (self.0, *computed) = (self.0 + term, *computed + 1);
        (term > 0).then_some(self.0)
    }
}

#[test]
fn two_ways_to_one_state_meet_and_neither_is_computed_twice() {
    let (mut table, mut computed) = (Table::default(), 0);
    let root = table.root(&Sum(0));
    let mut follow =
        |terms: &[u32]| terms.iter().try_fold(root, |at, term| Some(table.step(at, *term, &mut computed)?.0));
    assert_eq!([follow(&[1, 2]), follow(&[1, 2]), follow(&[0])], [follow(&[2, 1]), follow(&[3]), None]);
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
