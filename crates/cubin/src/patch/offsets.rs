//! The attributes that point at instructions.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use super::isa::{CTAID, CTAID_Z, Instruction, Isa};
use super::moves::Moves;
use super::records::Record;
use super::{Change, Job, Patch, PatchError};
use crate::{Attribute, AttributeCode as Code, Data, IndirectBranch, Value};

/// Attributes that hold offsets, going by their names, in a layout that is not known.
const OPAQUE: [Code; 5] = [
    Code::JUMPTABLE_RELOCS,
    Code::SYNC_STACK,
    Code::COROUTINE_RESUME_ID_OFFSETS,
    Code::RT_LIVESTATE_SASS_MAP,
    Code::INSTR_OFFSETS,
];

/// The shape that an attribute's payload should have.
fn shape(code: Code) -> Value<'static> {
    Attribute { code, data: Data::Bytes(&[]) }.value()
}

fn may_hold_offsets(code: Code) -> bool {
    let is_known = matches!(
        shape(code),
        Value::CodeOffsets(_)
            | Value::CodeRecords { .. }
            | Value::Annotations(_)
            | Value::IndirectBranches(_)
    );
    is_known || code.name().is_none() || OPAQUE.contains(&code)
}

impl Job<'_> {
    pub(super) fn set_offsets(
        &mut self,
        patch: &Patch<'_>,
        moves: Option<&Moves>,
    ) -> Result<(), PatchError> {
        let size = self.editor.data(self.text)?.len() as u64;
        for (&attribute, offsets) in &patch.offsets {
            let is_list = matches!(shape(attribute), Value::CodeOffsets(_));
            if !(is_list || offsets.is_empty() && may_hold_offsets(attribute)) {
                return Err(PatchError::NotOffsets(attribute));
            }
            let is_bad = |offset: u64| offset >= size || !offset.is_multiple_of(self.isa.width());
            if let Some(&offset) = offsets.iter().find(|&&offset| is_bad(offset.into())) {
                return Err(PatchError::BadOffset { attribute, offset, size });
            }
        }
        let (mut lists, mut ctaid_z) = (patch.offsets.clone(), patch.ctaid_z);
        if let Some(moves) = moves {
            self.find_in_new_code(moves, &mut lists);
            self.follow(moves, &lists)?;
            let reads_z = |code: &[Instruction]| {
                code.iter().any(|&it| self.isa.special_register(it) == Some(CTAID_Z))
            };
            ctaid_z = ctaid_z.or((reads_z(&moves.new) && !reads_z(&moves.old)).then_some(true));
        }
        for (attribute, offsets) in lists {
            self.set_list(attribute, offsets)?;
        }
        ctaid_z.map_or(Ok(()), |is_used| self.set_ctaid_z(is_used))
    }

    /// Adds the lists that can be read from the instructions. A rule is trusted only if it gives
    /// the old list for the old code, so it does no harm on an encoding that is not known yet.
    fn find_in_new_code(&self, moves: &Moves, lists: &mut BTreeMap<Code, Vec<u32>>) {
        let isa = self.isa;
        let is_exit = |it| isa.is_exit(it);
        let reads_ctaid =
            |it| isa.special_register(it).is_some_and(|register| CTAID.contains(&register));
        let mut find = |attribute, is_wanted: &dyn Fn(Instruction) -> bool| {
            if isa.find(&moves.old, is_wanted) == self.own.words(attribute) {
                lists.entry(attribute).or_insert_with(|| isa.find(&moves.new, is_wanted));
            }
        };
        find(Code::EXIT_INSTR_OFFSETS, &is_exit);
        if isa == Isa::Maxwell {
            find(Code::S2RCTAID_INSTR_OFFSETS, &reads_ctaid);
        }
    }

    fn set_list(&mut self, attribute: Code, new: Vec<u32>) -> Result<(), PatchError> {
        if !matches!(shape(attribute), Value::CodeOffsets(_)) {
            self.changes
                .extend(self.own.get(attribute).map(|_| Change::AttributeRemoved(attribute)));
            self.own.set(attribute, None);
            return Ok(());
        }
        let old = self.own.words(attribute);
        if old == new {
            return Ok(());
        }
        if attribute == Code::COOP_GROUP_INSTR_OFFSETS && new.len() != old.len() {
            let mut registers = self.own.words(Code::COOP_GROUP_MASK_REGIDS);
            registers.dedup();
            if registers.len() > 1 && !new.is_empty() {
                return Err(PatchError::MaskRegisters(old.len()));
            }
            self.own.set_words(Code::COOP_GROUP_MASK_REGIDS, &registers.repeat(new.len()))?;
        }
        self.own.set_words(attribute, &new)?;
        self.changes.push(Change::Offsets { attribute, old, new });
        Ok(())
    }

    /// Makes each attribute that is not in `lists` follow its instructions.
    fn follow(
        &mut self,
        moves: &Moves,
        lists: &BTreeMap<Code, Vec<u32>>,
    ) -> Result<(), PatchError> {
        let (mut records, mut moved_targets) = (Vec::new(), BTreeSet::new());
        for record in core::mem::take(&mut self.own.list) {
            let attribute = record.code();
            if lists.contains_key(&attribute) || !may_hold_offsets(attribute) {
                records.push(record);
                continue;
            }
            let mut follower = Follower { attribute, moves, old: Vec::new(), new: Vec::new() };
            let words = follower.record(&record, self.isa, &mut moved_targets)?;
            let Follower { old, new, .. } = follower;
            if old == new {
                records.push(record);
            } else {
                records
                    .extend(Some(Record::words(attribute, &words)?).filter(|_| !words.is_empty()));
                self.changes.push(Change::Offsets { attribute, old, new });
            }
        }
        self.own.list = records;
        self.check_jump_tables(&moved_targets)
    }

    /// A jump table holds plain offsets, with nothing to tell them from other constants.
    fn check_jump_tables(&self, moved_targets: &BTreeSet<u32>) -> Result<(), PatchError> {
        for bank in self.cubin.elf().sections().filter(|_| !moved_targets.is_empty()) {
            let is_bank =
                bank.name_starts_with(b".nv.constant") && !bank.name_starts_with(b".nv.constant0");
            if is_bank && [0, self.text].contains(&bank.header().info) {
                let mut words =
                    bank.data()?.bytes().as_chunks().0.iter().copied().map(u32::from_le_bytes);
                if let Some(target) = words.find(|word| moved_targets.contains(word)) {
                    return Err(PatchError::StaleJumpTable(target));
                }
            }
        }
        Ok(())
    }
}

/// Maps the offsets of one record, and lists them for the report.
struct Follower<'m> {
    attribute: Code,
    moves: &'m Moves,
    old: Vec<u32>,
    new: Vec<u32>,
}

type Rule = fn(&Moves, u64) -> Option<u64>;

impl Follower<'_> {
    /// The record's new payload.
    fn record(
        &mut self,
        record: &Record,
        isa: Isa,
        moved_targets: &mut BTreeSet<u32>,
    ) -> Result<Vec<u32>, PatchError> {
        let mut words = record.payload();
        match record.value() {
            Value::CodeOffsets(_) => {
                for word in &mut words {
                    *word = self.require(*word, Moves::instruction)?;
                }
            }
            Value::Annotations(_) => words = self.hints(&words, 1),
            Value::CodeRecords { .. } if self.attribute == Code::UNUSED_LOAD_BYTE_OFFSET => {
                words = self.hints(&words, 0);
            }
            // These name the instruction's registers, so it must still have them.
            Value::CodeRecords { width, .. } => {
                for word in words.iter_mut().step_by(width) {
                    *word = self.require(*word, Moves::same_instruction)?;
                }
            }
            Value::IndirectBranches(stored) => {
                let mut at = 0;
                for IndirectBranch { offset, targets } in IndirectBranch::all(stored) {
                    words[at] = self.require(offset, Moves::instruction)?;
                    for target in &mut words[at + 3..][..targets.len()] {
                        let old = core::mem::replace(target, self.require(*target, Moves::label)?);
                        moved_targets.extend(Some(old).filter(|old| old != target));
                    }
                    at += 3 + targets.len();
                }
            }
            _ => {
                let is_offset = |word: u64| {
                    word.is_multiple_of(isa.width()) && isa.index(word) < self.moves.old.len()
                };
                let has_moved = |word: u64| is_offset(word) && self.moves.label(word) != Some(word);
                if let Some(&offset) = words.iter().find(|&&word| has_moved(word.into())) {
                    return Err(PatchError::OpaqueAttribute { attribute: self.attribute, offset });
                }
            }
        }
        Ok(words)
    }

    /// Pairs of words with an offset `at` one of them. They only inform tools, so one whose
    /// instruction is gone is dropped.
    fn hints(&mut self, words: &[u32], at: usize) -> Vec<u32> {
        let pairs = words.as_chunks::<2>().0.iter().filter_map(|&(mut pair)| {
            pair[at] = self.map(pair[at], Moves::instruction)?;
            Some(pair)
        });
        pairs.flatten().collect()
    }

    fn require(&mut self, offset: u32, rule: Rule) -> Result<u32, PatchError> {
        self.map(offset, rule)
            .ok_or(PatchError::StaleAttribute { attribute: self.attribute, offset })
    }

    fn map(&mut self, offset: u32, rule: Rule) -> Option<u32> {
        let new = rule(self.moves, offset.into()).map(|new| new as u32);
        self.old.push(offset);
        self.new.extend(new);
        new
    }
}
