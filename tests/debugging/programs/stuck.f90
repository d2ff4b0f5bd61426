! Rank 0 sends to a rank that waits in a collective.
program stuck
  use mpi_f08
  implicit none
  integer :: me
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  if (me == 0) call MPI_Ssend(me, 1, MPI_INTEGER, 1, 9, MPI_COMM_WORLD)
  call MPI_Barrier(MPI_COMM_WORLD)
  call MPI_Finalize()
end program
