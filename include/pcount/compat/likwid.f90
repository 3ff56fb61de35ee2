! LIKWID's Fortran module, implemented with libpcount. Compile this file with the program. It needs
! no other, so that it can take the place of LIKWID's in a build. See libpcount(3).
module likwid
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: likwid_markerInit, likwid_markerThreadInit, likwid_markerNextGroup, likwid_markerClose
  public :: likwid_markerRegisterRegion, likwid_markerStartRegion, likwid_markerStopRegion
  public :: likwid_markerGetRegion, likwid_markerResetRegion, likwid_getProcessorId

  interface
    subroutine c_marker(name, length, begins) bind(c, name="pcount_fortran_marker")
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: length, begins
    end subroutine

    integer(c_int) function c_reset(name) bind(c, name="pcount_likwid_markerResetRegion")
      import
      character(kind=c_char), intent(in) :: name(*)
    end function

    subroutine c_get(name, event_count, events, seconds, calls) &
        bind(c, name="pcount_likwid_markerGetRegion")
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), intent(inout) :: event_count
      real(c_double), intent(out) :: events(*), seconds
      integer(c_int), intent(out) :: calls
    end subroutine

    integer(c_int) function likwid_getProcessorId() bind(c, name="pcount_likwid_getProcessorId")
      import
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

  recursive subroutine likwid_markerStartRegion(name)
    character(len=*), intent(in) :: name

    call c_marker(name, len(name, c_int), 1_c_int)
  end subroutine

  recursive subroutine likwid_markerStopRegion(name)
    character(len=*), intent(in) :: name

    call c_marker(name, len(name, c_int), 0_c_int)
  end subroutine

  recursive subroutine likwid_markerResetRegion(name)
    character(len=*), intent(in) :: name
    character(kind=c_char, len=len(name) + 1) :: text
    integer(c_int) :: ignored

    call terminate(name, text)
    ignored = c_reset(text)
  end subroutine

  recursive subroutine likwid_markerGetRegion(name, event_count, events, seconds, calls)
    character(len=*), intent(in) :: name
    integer, intent(inout) :: event_count
    real(c_double), intent(out) :: events(*), seconds
    integer, intent(out) :: calls
    character(kind=c_char, len=len(name) + 1) :: text
    integer(c_int) :: stored, count

    call terminate(name, text)
    stored = int(event_count, c_int)
    call c_get(text, stored, events, seconds, count)
    event_count = stored
    calls = count
  end subroutine

  ! The rest have nothing to do, for the reasons in likwid-marker.h.
  recursive subroutine likwid_markerRegisterRegion(name)
    character(len=*), intent(in) :: name

    if (len(name) == 0) return ! keeps compilers from warning that it is unused
  end subroutine

  recursive subroutine likwid_markerInit()
  end subroutine

  recursive subroutine likwid_markerThreadInit()
  end subroutine

  recursive subroutine likwid_markerNextGroup()
  end subroutine

  recursive subroutine likwid_markerClose()
  end subroutine
end module
