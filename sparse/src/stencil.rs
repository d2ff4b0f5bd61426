//! Generated problems: one stencil at every point of a square or cubic grid, with zero beyond its edge.

use std::ops::Range;

use crate::Csr;

#[derive(Clone, Debug)]
pub struct Stencil {
    /// The points along z, y and x. Rows count x fastest.
    sides: [usize; 3],
    /// The offsets along z, y and x, in ascending order, and their weights.
    weights: Vec<([isize; 3], f64)>,
}

impl Stencil {
    /// Diffusion in bilinear finite elements. It is 1 in the direction that lies `degrees` from the
    /// x axis, and `epsilon` across it.
    pub fn anisotropic(side: usize, epsilon: f64, degrees: f64) -> Self {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let xx = cos * cos + epsilon * sin * sin;
        let yy = sin * sin + epsilon * cos * cos;
        let xy = (1.0 - epsilon) * sin * cos;
        // The stiffness and the mass of linear elements in one dimension.
        let stiffness = |offset| if offset == 0 { 2.0 } else { -1.0 };
        let mass = |offset| if offset == 0 { 4.0 / 6.0 } else { 1.0 / 6.0 };
        Self::new([1, side, side], |[_, y, x]| {
            xx * stiffness(x) * mass(y) + yy * mass(x) * stiffness(y) - xy * (x * y) as f64 / 2.0
        })
    }

    /// The Laplacian in three dimensions, with 26 in the middle and -1 at each neighbour.
    pub fn twenty_seven_point(side: usize) -> Self {
        Self::new(
            [side; 3],
            |offset| if offset == [0; 3] { 26.0 } else { -1.0 },
        )
    }

    fn new(sides: [usize; 3], weight: impl Fn([isize; 3]) -> f64) -> Self {
        let offsets = (0..27).map(|n| [n / 9 - 1, n / 3 % 3 - 1, n % 3 - 1]);
        let offsets = offsets.filter(|offset| sides[0] > 1 || offset[0] == 0);
        Self {
            sides,
            weights: offsets.map(|offset| (offset, weight(offset))).collect(),
        }
    }

    pub fn points(&self) -> usize {
        self.sides.iter().product()
    }

    pub fn rows(&self, rows: Range<usize>) -> Csr {
        let [_, height, width] = self.sides;
        let row = |row: usize| {
            let point = [row / width / height, row / width % height, row % width];
            self.weights.iter().filter_map(move |&(offset, weight)| {
                let column = (0..3).try_fold(0, |column, axis| {
                    let place = point[axis].checked_add_signed(offset[axis])?;
                    (place < self.sides[axis]).then(|| column * self.sides[axis] + place)
                });
                Some((column? as u32, weight))
            })
        };
        Csr::from_rows(self.points(), rows.map(row))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_anisotropic_stencil_is_exact_on_quadratics() {
        let middle = Stencil::anisotropic(3, 0.01, 30.0).rows(4..5);
        let (sin, cos) = 30f64.to_radians().sin_cos();
        // Minus the second derivative along the direction, and 0.01 times that across it.
        for (along, across, expected) in [(1.0, 0.0, -2.0), (0.0, 1.0, -0.02)] {
            let terms = middle.row(0).map(|(column, weight)| {
                let (x, y) = (f64::from(column % 3), f64::from(column / 3));
                let (u, v) = (x * cos + y * sin, y * cos - x * sin);
                weight * (7.0 + along * u * u + across * v * v)
            });
            assert!((terms.sum::<f64>() - expected).abs() < 1e-12);
        }
    }

    #[test]
    fn a_cube_has_27_entries_inside_and_8_in_a_corner() {
        let cube = Stencil::twenty_seven_point(4).rows(0..64);
        assert_eq!(cube.entries(), 10 * 10 * 10);
        let corner: Vec<_> = cube.row(0).map(|(column, _)| column).collect();
        assert_eq!(corner, [0, 1, 4, 5, 16, 17, 20, 21]);
        assert_eq!(cube.row(21).len(), 27);
        assert_eq!(cube.row(21).map(|(_, value)| value).sum::<f64>(), 0.0);
    }
}
