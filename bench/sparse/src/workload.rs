//! One level's product, ready to be repeated.
//!
//! Its operand has two versions, which take turns. So an exchange that delivers the words of the last
//! one gives a wrong result.

use std::borrow::Cow;

use muster_sparse::check::{self, Mismatch};
use muster_sparse::{Channel, Csr, Matrix, Pattern, Spgemm, Spmv, Team, TooDense};

use crate::team::World;

pub(crate) const VERSIONS: usize = 2;

pub(crate) trait Workload {
    fn pattern(&self) -> &Pattern;

    /// Collective.
    fn multiply(&mut self, version: usize, channel: &mut dyn Channel);

    /// This rank's part of the last result.
    fn bits(&self) -> Vec<u64>;

    /// Collective: compares the last result with a serial product.
    fn check(&self, team: &World, version: usize) -> Result<(), Mismatch>;
}

pub(crate) struct TimesVector<'a> {
    matrix: &'a Matrix,
    plan: Spmv,
    x: [Vec<f64>; VERSIONS],
    y: Vec<f64>,
}

impl<'a> TimesVector<'a> {
    /// Collective.
    pub(crate) fn new(team: &World, matrix: &'a Matrix) -> Self {
        // Multiples of an irrational number differ from each other, and use every bit.
        let element = |column: usize| ((column + 1) as f64 * std::f64::consts::SQRT_2).fract();
        let columns = || matrix.columns_of(team.rank()).map(element);
        Self {
            matrix,
            plan: Spmv::plan(team, matrix),
            x: [columns().collect(), columns().map(other_version).collect()],
            y: vec![0.0; matrix.local().height()],
        }
    }
}

impl Workload for TimesVector<'_> {
    fn pattern(&self) -> &Pattern {
        self.plan.pattern()
    }

    fn multiply(&mut self, version: usize, channel: &mut dyn Channel) {
        self.plan.multiply(&self.x[version], &mut self.y, channel);
    }

    fn bits(&self) -> Vec<u64> {
        self.y.iter().map(|it| it.to_bits()).collect()
    }

    fn check(&self, team: &World, version: usize) -> Result<(), Mismatch> {
        check::spmv(team, self.matrix, &self.x[version], &self.y)
    }
}

pub(crate) struct TimesMatrix<'a> {
    left: &'a Matrix,
    plan: Spgemm<'a>,
    right: [Cow<'a, Matrix>; VERSIONS],
    product: Option<Csr>,
}

impl<'a> TimesMatrix<'a> {
    /// Collective.
    pub(crate) fn new(
        team: &World,
        left: &'a Matrix,
        right: Cow<'a, Matrix>,
    ) -> Result<Self, TooDense> {
        let plan = Spgemm::plan(team, left, &right)?;
        let other = right.with_local(right.local().map(other_version));
        Ok(Self {
            left,
            plan,
            right: [right, Cow::Owned(other)],
            product: None,
        })
    }

    fn product(&self) -> &Csr {
        self.product.as_ref().expect("a product comes first")
    }
}

impl Workload for TimesMatrix<'_> {
    fn pattern(&self) -> &Pattern {
        self.plan.pattern()
    }

    fn multiply(&mut self, version: usize, channel: &mut dyn Channel) {
        self.product = Some(self.plan.multiply(self.right[version].local(), channel));
    }

    fn bits(&self) -> Vec<u64> {
        self.product().to_words(0..self.product().height())
    }

    fn check(&self, team: &World, version: usize) -> Result<(), Mismatch> {
        check::spgemm(team, self.left, &self.right[version], self.product())
    }
}

fn other_version(value: f64) -> f64 {
    -0.7 * value
}
