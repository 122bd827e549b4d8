//! States that describe the objects that are virtual at them.

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::Analysis;
use crate::ir::{Entry, Scope, StateId, Value};

/// For a copied state that names identities, what it last became. Reusing that lets states go on sharing parents.
pub type Resolutions = HashMap<StateId, StateId>;

impl Analysis<'_, '_, '_> {
    /// The new state for an old one, at this point of this path.
    pub(super) fn state(&mut self, old: StateId) -> StateId {
        let (copy, mut identities) = (self.copier.state(old), SmallVec::<[Value; 4]>::new());
        if self.flow.objects.is_empty() {
            return copy;
        }
        let frames = self.resolve_frames(copy, &mut identities);
        self.reachable(identities).into_iter().fold(frames, |parent, (identity, contents)| {
            let length = contents.elements.map_or(0, |(_, length)| length);
            let entries = contents.slots.iter().map(|&(slot, value)| Entry {
                position: slot.offset,
                kind: slot.access.kind,
                value: self.flow.resolve(value),
            });
            let scope = Scope::Object { identity, class: contents.class, length, locks: contents.locks };
            self.copier.emit.function.add_state(scope, Some(parent), entries)
        })
    }

    /// Puts real objects in the place of their identities, and collects the others.
    fn resolve_frames(&mut self, state: StateId, identities: &mut SmallVec<[Value; 4]>) -> StateId {
        let parent = self.copier.emit.function[state].parent.map(|parent| self.resolve_frames(parent, identities));
        let function = &self.copier.emit.function;
        let resolve = |entry: &Entry| {
            if self.is_virtual(entry.value) {
                Entry { value: self.flow.resolve(entry.value), ..*entry }
            } else {
                *entry
            }
        };
        let entries: SmallVec<[Entry; 16]> = function.entries(state).iter().map(resolve).collect();
        identities.extend(entries.iter().map(|entry| entry.value).filter(|&value| self.is_virtual(value)));
        let is_equal = |other: &StateId| function[*other].parent == parent && function.entries(*other) == &entries[..];
        if let Some(equal) = Some(state).filter(is_equal).or_else(|| self.states.get(&state).copied().filter(is_equal))
        {
            return equal;
        }
        let scope = function[state].scope;
        let resolved = self.copier.emit.function.add_state(scope, parent, entries);
        self.states.insert(state, resolved);
        resolved
    }
}
