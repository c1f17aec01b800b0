//! The case tables, and the arithmetic on shapes that several contenders share.

use crate::options::Options;

pub const HPTT57: Table = Table("hptt57", include_str!("../cases/hptt57.tsv"));
pub const EVERYDAY: Table = Table("everyday", include_str!("../cases/everyday.tsv"));
pub const ASSORTED: Table = Table("assorted", include_str!("../cases/assorted.tsv"));
pub const FUSED: Table = Table("fused", include_str!("../cases/fused.tsv"));

/// A table's name and text.
pub struct Table(&'static str, &'static str);

impl Table {
    /// The cases that `--filter` and `--every` leave.
    pub fn select(&self, options: &Options) -> Vec<Case> {
        let cases = self.cases().filter(|case| options.wants_case(&case.label()));
        cases.step_by(options.every).collect()
    }

    fn cases(&self) -> impl Iterator<Item = Case> {
        let rows = self.1.lines().filter(|line| !line.starts_with('#'));
        rows.skip(1).map(|row| Case::parse(self.0, row))
    }
}

#[derive(Clone)]
pub struct Case {
    pub table: &'static str,
    pub name: &'static str,
    pub element: &'static str,
    pub layout: Layout,
    /// Bytes from the start of its buffer to the source.
    pub src_offset: usize,
    /// Bytes from the start of its buffer to the destination.
    pub dst_offset: usize,
}

impl Case {
    /// Reads a tab-separated row. Rows are compiled in, so a bad one panics.
    pub fn parse(table: &'static str, row: &'static str) -> Self {
        let fields: Vec<_> = row.split('\t').collect();
        let numbers = |field: &str| -> Vec<usize> {
            let numbers = field.split(',').map(str::parse);
            numbers.collect::<Result<_, _>>().expect(row)
        };
        let offsets = numbers(fields.get(4).unwrap_or(&"0,0"));
        let size = element_size(fields[1]);
        Self {
            table,
            name: fields[0],
            element: fields[1],
            layout: Layout { shape: numbers(fields[2]), perm: numbers(fields[3]) },
            src_offset: offsets[0] * size,
            dst_offset: offsets[1] * size,
        }
    }

    pub fn label(&self) -> String {
        format!("{}/{}", self.table, self.name)
    }

    pub fn element_size(&self) -> usize {
        element_size(self.element)
    }

    pub fn bytes(&self) -> usize {
        self.layout.len() * self.element_size()
    }
}

fn element_size(element: &str) -> usize {
    match element {
        "u8" => 1,
        "u16" => 2,
        "f32" => 4,
        "f64" | "c64" => 8,
        "c128" => 16,
        _ => panic!("unknown element type {element}"),
    }
}

/// A row-major source shape and a permutation: `out.shape[i] = shape[perm[i]]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub shape: Vec<usize>,
    pub perm: Vec<usize>,
}

impl Layout {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn dst_shape(&self) -> Vec<usize> {
        self.perm.iter().map(|&axis| self.shape[axis]).collect()
    }

    /// The same permutation with axes that stay neighbours merged, for peers that do not do so.
    pub fn merged(&self) -> Self {
        let runs: Vec<_> = self.perm.chunk_by(|a, b| a + 1 == *b).collect();
        let mut merged = Self { shape: vec![0; runs.len()], perm: Vec::new() };
        for run in &runs {
            let axis = runs.iter().filter(|other| other[0] < run[0]).count();
            merged.shape[axis] = run.iter().map(|&axis| self.shape[axis]).product();
            merged.perm.push(axis);
        }
        merged
    }
}

/// Row-major strides, in elements.
pub fn strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| shape[axis + 1..].iter().product()).collect()
}

/// Comma-separated, as in the tables.
pub fn join(numbers: &[usize]) -> String {
    let words: Vec<_> = numbers.iter().map(usize::to_string).collect();
    words.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_holds_a_permutation_of_its_axes() {
        for table in [HPTT57, EVERYDAY, ASSORTED, FUSED] {
            for case in table.cases() {
                let Layout { shape, mut perm } = case.layout;
                perm.sort_unstable();
                assert!(perm.into_iter().eq(0..shape.len()), "{}", case.name);
            }
        }
    }

    #[test]
    fn neighbouring_axes_merge() {
        let layout = Layout { shape: vec![2, 3, 5, 7], perm: vec![0, 2, 3, 1] };
        assert_eq!(layout.merged(), Layout { shape: vec![2, 3, 35], perm: vec![0, 2, 1] });
    }
}
