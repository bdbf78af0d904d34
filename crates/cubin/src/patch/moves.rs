//! Finds where each old instruction is in new code.
//!
//! It pairs the common start and end, then the instructions that occur once in both, and then
//! spreads from each pair to its neighbours, as Heckel's algorithm does for lines of text.

use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;

use super::isa::{Instruction, Isa};

pub(super) struct Moves {
    isa: Isa,
    pub(super) old: Vec<Instruction>,
    pub(super) new: Vec<Instruction>,
    sizes: (u64, u64),
    /// For each old instruction, its index in the new code.
    to: Vec<Option<usize>>,
    is_taken: Vec<bool>,
    /// Whether the old code is all where it was, apart from instructions that were overwritten.
    pub(super) is_in_place: bool,
}

impl Moves {
    pub(super) fn new(isa: Isa, old: &[u8], new: &[u8]) -> Self {
        let sizes = (old.len() as u64, new.len() as u64);
        let (old, new) = (isa.instructions(old), isa.instructions(new));
        let body = |code: &[Instruction]| {
            code.iter().rposition(|&it| !isa.is_padding(it)).map_or(0, |last| last + 1)
        };
        let (old_end, new_end) = (body(&old), body(&new));
        let (to, is_taken) = (vec![None; old.len()], vec![false; new.len()]);
        let mut moves = Self { isa, old, new, sizes, to, is_taken, is_in_place: false };

        let same = |a: Instruction, b: Instruction| a == b;
        let alike = |a, b| isa.opcode(a) == isa.opcode(b);
        let from_start = || (0..).zip(0..);
        let from_end = || (0..old_end).rev().zip((0..new_end).rev());
        moves.pair_run(from_start(), same);
        moves.pair_run(from_end(), same);
        moves.pair_unique();
        moves.spread(same);
        if old_end == new_end {
            (0..old_end).for_each(|index| _ = moves.pair(index, index, same));
        }
        moves.pair_run(from_start(), alike);
        moves.pair_run(from_end(), alike);
        moves.spread(alike);

        let stays = |index: usize| moves.to[index].is_none_or(|new| new == index);
        let has_same_end = old_end == new_end || old_end == 0 || moves.to[old_end - 1].is_some();
        let is_akin = 2 * moves.to[..old_end].iter().flatten().count() >= old_end;
        moves.is_in_place = is_akin && has_same_end && (0..old_end).all(stays);
        moves
    }

    /// Pairs two instructions if both exist, are free, and match.
    fn pair(
        &mut self,
        old: usize,
        new: usize,
        is_match: impl Fn(Instruction, Instruction) -> bool,
    ) -> bool {
        let is_free = self.to.get(old) == Some(&None) && self.is_taken.get(new) == Some(&false);
        let is_pair = is_free && is_match(self.old[old], self.new[new]);
        if is_pair {
            (self.to[old], self.is_taken[new]) = (Some(new), true);
        }
        is_pair
    }

    fn pair_run(
        &mut self,
        run: impl Iterator<Item = (usize, usize)>,
        is_match: impl Fn(Instruction, Instruction) -> bool,
    ) {
        for (old, new) in run {
            if !self.pair(old, new, &is_match) {
                break;
            }
        }
    }

    fn pair_unique(&mut self) {
        // An instruction's index, or `None` if it occurs more than once.
        fn unique(
            code: &[Instruction],
            is_free: impl Fn(usize) -> bool,
        ) -> BTreeMap<Instruction, Option<usize>> {
            let mut places = BTreeMap::new();
            for index in (0..code.len()).filter(|&index| is_free(index)) {
                places.entry(code[index]).and_modify(|place| *place = None).or_insert(Some(index));
            }
            places
        }
        let in_new = unique(&self.new, |index| !self.is_taken[index]);
        for (instruction, old) in unique(&self.old, |index| self.to[index].is_none()) {
            if let (Some(old), Some(&Some(new))) = (old, in_new.get(&instruction)) {
                self.pair(old, new, |_, _| true);
            }
        }
    }

    fn spread(&mut self, is_match: impl Fn(Instruction, Instruction) -> bool) {
        for old in 0..self.old.len() {
            if let Some(new) = self.to[old] {
                self.pair(old + 1, new + 1, &is_match);
            }
        }
        for old in (1..self.old.len()).rev() {
            if let Some(new @ 1..) = self.to[old] {
                self.pair(old - 1, new - 1, &is_match);
            }
        }
    }

    /// Where the instruction at `offset` is now. Its operands may have changed.
    pub(super) fn instruction(&self, offset: u64) -> Option<u64> {
        let old = self.isa.index(offset);
        Some(self.place(offset, old, (*self.to.get(old)?)?))
    }

    /// Where the instruction at `offset` is now, if it has not changed and is no chance match.
    pub(super) fn same_instruction(&self, offset: u64) -> Option<u64> {
        let old = self.isa.index(offset);
        let new = self.sure(old).filter(|&new| self.old[old] == self.new[new])?;
        Some(self.place(offset, old, new))
    }

    /// Where a branch to `offset` should lead now. It may be the end of the code.
    pub(super) fn label(&self, offset: u64) -> Option<u64> {
        match offset {
            0 => return Some(0),
            _ if offset == self.sizes.0 => return Some(self.sizes.1),
            _ if self.is_in_place => return Some(offset).filter(|&it| it < self.sizes.1),
            _ => {}
        }
        let old = self.isa.index(offset);
        // The instruction itself may have been overwritten, between two that moved alike.
        let between = || {
            let new = self.sure(old.checked_sub(1)?)? + 1;
            (self.to.get(old + 1) == Some(&Some(new + 1))).then_some(new)
        };
        Some(self.place(offset, old, self.sure(old).or_else(between)?))
    }

    /// The new index of an instruction that stayed in place, or moved with two neighbours.
    fn sure(&self, old: usize) -> Option<usize> {
        let new = (*self.to.get(old)?)?;
        let moved_along = |&step: &isize| {
            let neighbour = old.checked_add_signed(step).and_then(|index| *self.to.get(index)?);
            neighbour.is_some() && neighbour == new.checked_add_signed(step)
        };
        let neighbours = [-2, -1, 1, 2].into_iter().filter(moved_along).count();
        (self.is_in_place || neighbours >= 2).then_some(new)
    }

    fn place(&self, offset: u64, old: usize, new: usize) -> u64 {
        let start = self.isa.offset(new);
        match offset.checked_sub(self.isa.offset(old)) {
            Some(within) => start + within,
            // It named a scheduling word. So it does again, if one precedes the instruction.
            None if self.isa.index(start - self.isa.width()) == new => start - self.isa.width(),
            None => start,
        }
    }
}
