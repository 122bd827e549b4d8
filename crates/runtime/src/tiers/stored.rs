//! Optimised code in the cache. It is used again if the oracle gives the answers that it was compiled from.

use serde::{Deserialize, Serialize};
use vibe_cache::{Bytes, Key};
use vibe_masm::Hole;
use vibe_optimizer::metadata::Metadata;
use vibe_optimizer::oracle::{Answer, ObjectKey, Query};
use vibe_optimizer::{Compiled, Relocation};

use super::oracle::Keys;
use super::{History, Optimized};
use crate::cache::Contents;
use crate::{MethodRef, Thread};

/// All of a compilation's result but its code and metadata, which are kept anyway while it is installed.
#[derive(Serialize, Deserialize)]
struct Recipe {
    answers: Vec<(Query, Answer)>,
    /// The lineage of each class, by key.
    classes: Vec<[u64; 2]>,
    /// Stands for which members the other keys are.
    members: [u64; 2],
    holes: Vec<(Hole, Relocation)>,
    objects: Vec<ObjectKey>,
    entry: u32,
    hot_bytes: u32,
    has_scoped_access: bool,
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, Vec::new()).expect("a vector has room")
}

/// Whether the code has folded a 64-bit value or an element of an array. Either may be a user's data.
pub(super) fn has_run_data(compiled: &Compiled) -> bool {
    compiled.answers.iter().any(|&(query, answer)| matches!(answer, Answer::Bits(bits) if i32::try_from(bits).is_err() || matches!(query, Query::ReadElement(..))))
}

pub(super) fn recipe_of(compiled: &Compiled, keys: &Keys) -> Bytes {
    // A profile names a class by an id that another run gives to another.
    let answers = compiled.answers.iter().map(|&(query, answer)| {
        (if let Query::ProfiledClass(_) = query { Query::ProfiledClass(0) } else { query }, answer)
    });
    Bytes::copy_from_slice(&encode(&Recipe {
        answers: answers.collect(),
        classes: keys.classes.iter().map(|class| class.origin.lineage.0).collect(),
        members: keys.members().0,
        holes: compiled.holes.clone(),
        objects: compiled.objects.clone(),
        entry: compiled.entry,
        hot_bytes: compiled.hot_bytes,
        has_scoped_access: compiled.has_scoped_access,
    }))
}

impl Optimized {
    pub(crate) fn to_bytes(&self) -> Option<Bytes> {
        let (recipe, mut code) = (self.recipe.as_ref()?, self.machine.bytes().to_vec());
        postcard::from_bytes::<Recipe>(recipe).ok()?.holes.iter().for_each(|(hole, _)| hole.fill(&mut code, 0));
        Some([&recipe[..], &encode(&self.metadata), &code].concat().into())
    }
}

impl History {
    /// What the cache should have for the method: `None` to keep what it has, and no bytes for nothing.
    pub(crate) fn to_store(&self) -> Option<Contents> {
        let code = self.current(None).filter(|code| code.recipe.is_some()).cloned().map(Contents::Optimized);
        code.or_else(|| (self.retirements > 0).then(|| Contents::Ready(Bytes::new())))
    }
}

/// Why stored code cannot be used, at least as yet.
#[derive(Debug)]
#[expect(dead_code, reason = "the fields are for the log")]
pub(super) enum Obstacle {
    Unreadable,
    Unmet(Query),
    ChangedClass,
}

/// Asks the queries again, in their order, so that keys get the numbers that they had. Also gives the recipe.
pub(super) fn replay<'s>(
    t: &mut Thread<'s>,
    method: MethodRef,
    stored: &Bytes,
) -> Result<(Compiled, Keys<'s>, Bytes), Obstacle> {
    let (recipe, rest) = postcard::take_from_bytes::<Recipe>(stored).map_err(|_| Obstacle::Unreadable)?;
    let mut keys = Keys::of_root(t, method);
    for &(query, answer) in &recipe.answers {
        let asked = match (query, answer) {
            (Query::ProfiledClass(_), Answer::Class(class)) => {
                let lineage = Key(recipe.classes[class.0 as usize]);
                let known = keys.classes.get(class.0 as usize).copied().or_else(|| t.vm().classes.by_lineage(lineage));
                known.map(|class| Query::ProfiledClass(class.record.id.0))
            }
            _ => Some(query),
        };
        // The keys so far must be what they were before any query may use them.
        let checked = keys.classes.len();
        asked.and_then(|query| keys.answer(t, query)).filter(|&given| given == answer).ok_or(Obstacle::Unmet(query))?;
        let mut lineages = keys.classes.iter().enumerate().skip(checked.saturating_sub(1));
        lineages
            .all(|(key, class)| recipe.classes.get(key) == Some(&class.origin.lineage.0))
            .then_some(())
            .ok_or(Obstacle::ChangedClass)?;
    }
    let is_same = keys.members().0 == recipe.members
        && keys.classes.iter().map(|class| class.origin.lineage.0).eq(recipe.classes);
    is_same.then_some(()).ok_or(Obstacle::ChangedClass)?;
    let (metadata, code) = postcard::take_from_bytes::<Metadata>(rest).map_err(|_| Obstacle::Unreadable)?;
    let Recipe { answers, holes, objects, entry, hot_bytes, has_scoped_access, .. } = recipe;
    let compiled = Compiled {
        code: code.to_vec(),
        entry,
        hot_bytes,
        holes,
        objects,
        metadata,
        answers,
        has_scoped_access,
        log: None,
    };
    Ok((compiled, keys, stored.slice(..stored.len() - rest.len())))
}
