! libpcount's regions for Fortran 2003. Compile this file with the program. See libpcount(3).
module pcount
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: pcount_region_begin, pcount_region_end, pcount_region_read, pcount_region_reset
  public :: pcount_region, pcount_count
  public :: PCOUNT_EXACT, PCOUNT_ESTIMATED, PCOUNT_INCOMPLETE, PCOUNT_NOT_COUNTED

  enum, bind(c)
    enumerator :: PCOUNT_EXACT, PCOUNT_ESTIMATED, PCOUNT_INCOMPLETE, PCOUNT_NOT_COUNTED
  end enum

  type, bind(c) :: pcount_region
    integer(c_int64_t) :: calls
    real(c_double) :: seconds
    integer(c_size_t) :: events
  end type

  type, bind(c) :: pcount_count
    type(c_ptr) :: name
    integer(c_int64_t) :: value
    real(c_double) :: coverage
    integer(c_int) :: status, user_only
  end type

  interface
    subroutine c_marker(name, length, begins) bind(c, name="pcount_fortran_marker")
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: length, begins
    end subroutine

    integer(c_int) function c_reset(name) bind(c, name="pcount_region_reset")
      import
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function c_read(name, region, counts, n) bind(c, name="pcount_region_read")
      import
      character(kind=c_char), intent(in) :: name(*)
      type(pcount_region), intent(out) :: region
      type(pcount_count), intent(out) :: counts(*)
      integer(c_size_t), value :: n
    end function
  end interface

contains

  ! Makes a C string in the caller's stack, since a concatenation would allocate inside the region.
  recursive subroutine terminate(name, text)
    character(len=*), intent(in) :: name
    character(kind=c_char, len=*), intent(out) :: text
    integer :: last

    last = len_trim(name)
    text(1:last) = name(1:last)
    text(last + 1:last + 1) = c_null_char
  end subroutine

  recursive subroutine pcount_region_begin(name)
    character(len=*), intent(in) :: name

    call c_marker(name, len(name, c_int), 1_c_int)
  end subroutine

  recursive subroutine pcount_region_end(name)
    character(len=*), intent(in) :: name

    call c_marker(name, len(name, c_int), 0_c_int)
  end subroutine

  recursive subroutine pcount_region_reset(name)
    character(len=*), intent(in) :: name
    character(kind=c_char, len=len(name) + 1) :: text
    integer(c_int) :: ignored

    call terminate(name, text)
    ignored = c_reset(text)
  end subroutine

  ! If the thread has not measured the region, all of `region` is 0.
  recursive subroutine pcount_region_read(name, region, counts)
    character(len=*), intent(in) :: name
    type(pcount_region), intent(out) :: region
    type(pcount_count), intent(out) :: counts(:)
    character(kind=c_char, len=len(name) + 1) :: text
    integer(c_int) :: ignored

    call terminate(name, text)
    ignored = c_read(text, region, counts, size(counts, kind=c_size_t))
  end subroutine
end module
