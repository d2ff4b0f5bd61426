//! Grids and tori, numbered in row-major order (MPI-5.0 section 8.5.1).

use crate::{PROC_NULL, Result, error};

/// One axis of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    /// The number of processes along it.
    pub extent: i32,
    /// Whether its two ends are neighbours.
    pub periodic: bool,
}

/// The shape of a grid. With no dimensions it is a single point.
#[derive(Clone, Debug)]
pub struct Grid {
    dimensions: Vec<Dimension>,
    size: usize,
}

impl Grid {
    /// The grid with these axes, each of a positive extent.
    pub fn new(dimensions: Vec<Dimension>) -> Result<Self> {
        let mut size = 1_usize;
        for (axis, &Dimension { extent, .. }) in dimensions.iter().enumerate() {
            if extent < 1 {
                return Err(error!(
                    Dims,
                    "dimension {axis} has extent {extent}, which must be at least 1"
                ));
            }
            size = size.saturating_mul(extent as usize);
        }
        Ok(Self { dimensions, size })
    }

    /// The axes, of which the last varies fastest.
    pub fn dimensions(&self) -> &[Dimension] {
        &self.dimensions
    }

    /// The number of points.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The coordinates of `rank`.
    pub fn coordinates_of(&self, rank: i32) -> Result<Vec<i32>> {
        let size = self.size;
        if !usize::try_from(rank).is_ok_and(|rank| rank < size) {
            return Err(error!(Rank, "rank {rank} is not in a grid of {size}"));
        }
        let mut coordinates = vec![0; self.dimensions.len()];
        let mut rest = rank;
        for (coordinate, dimension) in coordinates.iter_mut().zip(&self.dimensions).rev() {
            *coordinate = rest % dimension.extent;
            rest /= dimension.extent;
        }
        Ok(coordinates)
    }

    /// The rank at `coordinates`, which wrap around on periodic axes.
    pub fn rank_at(&self, coordinates: &[i32]) -> Result<usize> {
        self.check_one_per_axis(coordinates.len())?;
        let mut rank = 0;
        for (axis, (dimension, &given)) in self.dimensions.iter().zip(coordinates).enumerate() {
            let extent = dimension.extent;
            let coordinate = dimension.wrap(given.into()).ok_or_else(|| {
                error!(
                    Arg,
                    "coordinate {given} is not in 0..{extent}, and dimension {axis} is not periodic"
                )
            })?;
            rank = rank * extent as usize + coordinate as usize;
        }
        Ok(rank)
    }

    fn check_one_per_axis(&self, given: usize) -> Result<()> {
        match self.dimensions.len() {
            axes if axes == given => Ok(()),
            axes => Err(error!(Dims, "{given} values for {axes} dimensions")),
        }
    }
}

impl Dimension {
    fn wrap(self, coordinate: i64) -> Option<i32> {
        let wrapped = coordinate.rem_euclid(self.extent.into());
        (self.periodic || wrapped == coordinate).then_some(wrapped as i32)
    }
}

/// A grid and this process's place in it.
#[derive(Debug)]
pub struct Cartesian {
    grid: Grid,
    rank: i32,
    coordinates: Vec<i32>,
    neighbours: Vec<i32>,
}

impl Cartesian {
    pub(crate) fn new(grid: Grid, rank: usize) -> Result<Self> {
        let mut place = Self {
            coordinates: grid.coordinates_of(rank as i32)?,
            rank: rank as i32,
            grid,
            neighbours: Vec::new(),
        };
        let axes = 0..place.coordinates.len();
        let sides = axes.flat_map(|axis| [place.step(axis, -1), place.step(axis, 1)]);
        place.neighbours = sides.collect();
        Ok(place)
    }

    /// The shape.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// This process's coordinates.
    pub fn coordinates(&self) -> &[i32] {
        &self.coordinates
    }

    /// The source and the destination of a shift along `axis`; `PROC_NULL` beyond a border.
    pub fn shift(&self, axis: i32, distance: i32) -> Result<(i32, i32)> {
        let axes = self.coordinates.len();
        if axes == 0 {
            return Err(error!(Topology, "a grid of no dimensions has no shifts"));
        }
        let index = usize::try_from(axis).ok().filter(|&axis| axis < axes);
        let index = index.ok_or_else(|| error!(Arg, "direction {axis} is not in 0..{axes}"))?;
        let distance = i64::from(distance);
        Ok((self.step(index, -distance), self.step(index, distance)))
    }

    /// For each axis the rank before this one, then the rank after it.
    pub(super) fn neighbours(&self) -> &[i32] {
        &self.neighbours
    }

    /// The part of the grid through this process along the `kept` axes: its shape, and its ranks.
    pub(crate) fn slice(&self, kept: &[bool]) -> Result<(Grid, Vec<i32>)> {
        self.grid.check_one_per_axis(kept.len())?;
        let mut dimensions = Vec::new();
        let mut ranks = vec![0];
        for (axis, &dimension) in self.grid.dimensions.iter().enumerate() {
            let along = if kept[axis] {
                dimensions.push(dimension);
                0..dimension.extent
            } else {
                self.coordinates[axis]..self.coordinates[axis] + 1
            };
            let rows = ranks.iter().map(|rank| rank * dimension.extent);
            let points = rows.flat_map(|row| along.clone().map(move |column| row + column));
            ranks = points.collect();
        }
        Ok((Grid::new(dimensions)?, ranks))
    }

    fn step(&self, axis: usize, distance: i64) -> i32 {
        let from = self.coordinates[axis];
        let faster = &self.grid.dimensions[axis + 1..];
        let stride: i32 = faster.iter().map(|dimension| dimension.extent).product();
        let to = self.grid.dimensions[axis].wrap(i64::from(from) + distance);
        to.map_or(PROC_NULL, |to| self.rank + (to - from) * stride)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2 by 3 by 4, periodic in the middle axis only.
    fn grid() -> Grid {
        let axes = [(2, false), (3, true), (4, false)];
        let axes = axes.map(|(extent, periodic)| Dimension { extent, periodic });
        Grid::new(axes.to_vec()).unwrap()
    }

    #[test]
    fn ranks_and_coordinates_are_inverse() {
        let grid = grid();
        assert_eq!(grid.coordinates_of(23).unwrap(), [1, 2, 3]);
        for rank in 0..24 {
            let coordinates = grid.coordinates_of(rank).unwrap();
            assert_eq!(grid.rank_at(&coordinates), Ok(rank as usize));
        }
        assert_eq!(grid.rank_at(&[0, -1, 0]), Ok(8));
        assert!(grid.rank_at(&[0, 0, 4]).is_err());
    }

    #[test]
    fn shifts_wrap_on_periodic_axes_only() {
        let corner = Cartesian::new(grid(), 0).unwrap();
        assert_eq!(corner.neighbours(), [PROC_NULL, 12, 8, 4, PROC_NULL, 1]);
        assert_eq!(corner.shift(1, i32::MIN), Ok((8, 4)));
        assert_eq!(corner.shift(2, 0), Ok((0, 0)));
    }

    #[test]
    fn a_slice_passes_through_this_process() {
        let place = Cartesian::new(grid(), 6).unwrap();
        let (shape, ranks) = place.slice(&[true, false, true]).unwrap();
        assert_eq!((shape.size(), ranks), (8, vec![4, 5, 6, 7, 16, 17, 18, 19]));
        assert_eq!(place.slice(&[false; 3]).unwrap().1, [6]);
    }
}
