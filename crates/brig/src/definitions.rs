//! The rule that a module defines each name once.

use alloc::collections::BTreeMap;

use crate::limits::Budget;
use crate::{CodeOffset, DataOffset, Error, Item, Modifier, Module, Problem};

/// Reads names, and refuses a module whose entries share long ones without end.
pub(crate) struct Names<'a> {
    module: Module<'a>,
    budget: Budget,
}

impl<'a> Names<'a> {
    pub(crate) fn new(module: &Module<'a>) -> Self {
        Self { module: *module, budget: Budget::new(module, "names") }
    }

    /// The name of the directive at `owner`.
    pub(crate) fn read(&mut self, owner: CodeOffset, name: DataOffset) -> Result<&'a [u8], Error> {
        let name = self.module.data(name)?;
        self.budget.spend(name.len()).map_err(|it| self.module.code.error(owner.0, it))?;
        Ok(name)
    }
}

/// Checks the entries at module level and their names, and that no two of them define one name.
pub(crate) fn check(module: &Module<'_>) -> Result<(), Error> {
    let (mut names, mut defined) = (Names::new(module), BTreeMap::new());
    for entry in module.top_level() {
        let entry = entry?;
        let (name, modifier) = match entry.item() {
            Item::Executable(it) => (it.name(), it.modifier()),
            Item::Fbarrier(it) => (it.name(), it.modifier()),
            Item::Variable(it) => (it.name(), it.modifier()),
            Item::Extension(it) => (it.text(), Modifier::empty()),
            _ => continue,
        };
        let at = entry.offset();
        let name = names.read(at, name)?;
        if modifier.contains(Modifier::DEFINITION)
            && let Some(first) = defined.insert(name, at)
        {
            return Err(module.code.error(at.0, Problem::DefinedTwice { first }));
        }
    }
    Ok(())
}
