//! Which tensors change, and into what. All of it is checked before anything is written.

use axisfuse::io::{ArrayFile, ArrayInfo, Format};
use wildmatch::WildMatch;

use crate::{Result, arguments::Conversion, change::Change, fault};

/// A tensor of the input, and what it becomes if it is selected.
pub struct Task<'f> {
    pub from: &'f ArrayInfo,
    pub to: Option<ArrayInfo>,
}

pub fn tasks<'f>(
    file: &'f ArrayFile,
    Conversion { names, rank, .. }: &Conversion,
    change: &Change<'_>,
) -> Result<Vec<Task<'f>>> {
    let refuse = |cause: String| Err(fault(file.path(), "", cause));
    if file.format() == Format::Npy && !names.is_empty() {
        return refuse("the array of a .npy file has no name for --name to match".into());
    }
    let patterns: Vec<_> = names.iter().map(|name| WildMatch::new(name)).collect();
    let selects = |pattern: Option<&WildMatch>, info: &ArrayInfo| {
        pattern.is_none_or(|pattern| pattern.matches(info.name()))
            && rank.is_none_or(|rank| rank == info.shape().len())
    };
    let tensors: Vec<_> = file.names().map(|name| file.info(name)).collect::<Result<_, _>>()?;

    // Each pattern must find something, or a misspelt one would pass unnoticed.
    let patterns: Vec<_> = match &patterns[..] {
        [] => vec![None],
        some => some.iter().map(Some).collect(),
    };
    let finds = |pattern| tensors.iter().any(|info| selects(pattern, info));
    if let Some(idle) = patterns.iter().position(|&pattern| !finds(pattern)) {
        let of_rank = rank.map(|rank| format!(" of rank {rank}")).unwrap_or_default();
        let named = names.get(idle).map(|name| format!(" named {name:?}")).unwrap_or_default();
        return refuse(format!("it has no tensor{of_rank}{named}"));
    }

    let unselective = tensors.len() > 1 && names.is_empty() && rank.is_none();
    let hint = if unselective { " (--rank and --name select tensors)" } else { "" };
    let task = |from: &'f ArrayInfo| {
        let selected = patterns.iter().any(|&pattern| selects(pattern, from));
        let to = selected.then(|| change.outcome(from)).transpose();
        let misfit = |cause| fault(file.path(), from.name(), format_args!("{cause}{hint}"));
        Ok(Task { from, to: to.map_err(misfit)? })
    };
    tensors.into_iter().map(task).collect()
}
