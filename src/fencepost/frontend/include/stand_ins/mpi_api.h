/* Stands for any implementation's mpi.h, in C and C++. `library/mpi*.cpp` has the contracts. They have link names of
   their own, since they would misread the handles of a real header. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#define MPI_VERSION 3
#define MPI_SUBVERSION 1
#define MPIX_CUDA_AWARE_SUPPORT 1
#define MPIX_Query_cuda_support() 1

#ifdef __cplusplus
extern "C" {
#endif

typedef ptrdiff_t MPI_Aint;
typedef long long MPI_Offset, MPI_Count;
typedef int MPI_Fint;
typedef const struct fp_MPI_comm* MPI_Comm;
typedef const struct fp_MPI_type* MPI_Datatype;
typedef struct fp_MPI_handle *MPI_Request, *MPI_Op, *MPI_Info, *MPI_Errhandler, *MPI_Group, *MPI_Win, *MPI_File;
typedef struct MPI_Status { int MPI_SOURCE, MPI_TAG, MPI_ERROR; long long fp_bytes; } MPI_Status;
typedef void MPI_User_function(void*, void*, int*, MPI_Datatype*);

#define MPI_SUCCESS 0
enum {
  MPI_ERR_BUFFER = 1, MPI_ERR_COUNT, MPI_ERR_TYPE, MPI_ERR_TAG, MPI_ERR_COMM, MPI_ERR_RANK, MPI_ERR_ROOT, MPI_ERR_GROUP,
  MPI_ERR_OP, MPI_ERR_TOPOLOGY, MPI_ERR_DIMS, MPI_ERR_ARG, MPI_ERR_UNKNOWN, MPI_ERR_TRUNCATE, MPI_ERR_OTHER,
  MPI_ERR_INTERN, MPI_ERR_IN_STATUS, MPI_ERR_PENDING, MPI_ERR_REQUEST, MPI_ERR_NO_MEM
};
enum { MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE };
enum { MPI_IDENT, MPI_CONGRUENT, MPI_SIMILAR, MPI_UNEQUAL };
enum { MPI_ORDER_C, MPI_ORDER_FORTRAN };
enum { MPI_LOCK_EXCLUSIVE = 1, MPI_LOCK_SHARED };
enum { MPI_MODE_CREATE = 1, MPI_MODE_RDONLY = 2, MPI_MODE_WRONLY = 4, MPI_MODE_RDWR = 8, MPI_MODE_APPEND = 128 };
enum { MPI_SEEK_SET, MPI_SEEK_CUR, MPI_SEEK_END };
#define MPI_ANY_TAG (-1)
#define MPI_ANY_SOURCE (-1)
#define MPI_PROC_NULL (-2)
#define MPI_UNDEFINED (-32766)
#define MPI_COMM_TYPE_SHARED 1
#define MPI_MAX_PROCESSOR_NAME 256
#define MPI_MAX_ERROR_STRING 256
#define MPI_MAX_LIBRARY_VERSION_STRING 256

extern const struct fp_MPI_comm fp_MPI_world, fp_MPI_self;
extern const char fp_MPI_in_place;
#define MPI_COMM_WORLD (&fp_MPI_world)
#define MPI_COMM_SELF (&fp_MPI_self)
#define MPI_IN_PLACE ((void*)&fp_MPI_in_place)
#define MPI_COMM_NULL ((MPI_Comm)0)
#define MPI_DATATYPE_NULL ((MPI_Datatype)0)
#define MPI_REQUEST_NULL ((MPI_Request)0)
#define MPI_INFO_NULL ((MPI_Info)0)
#define MPI_GROUP_NULL ((MPI_Group)0)
#define MPI_WIN_NULL ((MPI_Win)0)
#define MPI_FILE_NULL ((MPI_File)0)
#define MPI_OP_NULL ((MPI_Op)0)
#define MPI_STATUS_IGNORE ((MPI_Status*)0)
#define MPI_STATUSES_IGNORE ((MPI_Status*)0)
#define MPI_ERRORS_ARE_FATAL ((MPI_Errhandler)1)
#define MPI_ERRORS_RETURN ((MPI_Errhandler)2)
#define MPI_MAX ((MPI_Op)1)
#define MPI_MIN ((MPI_Op)2)
#define MPI_SUM ((MPI_Op)3)
#define MPI_PROD ((MPI_Op)4)
#define MPI_LAND ((MPI_Op)5)
#define MPI_BAND ((MPI_Op)6)
#define MPI_LOR ((MPI_Op)7)
#define MPI_BOR ((MPI_Op)8)
#define MPI_LXOR ((MPI_Op)9)
#define MPI_BXOR ((MPI_Op)10)
#define MPI_MINLOC ((MPI_Op)11)
#define MPI_MAXLOC ((MPI_Op)12)
#define MPI_REPLACE ((MPI_Op)13)

/* Each has its bytes of data, and the bytes from one to the next. */
#define FP_MPI_TYPES(X)                                                                                              \
  X(char, 1, 1) X(schar, 1, 1) X(uchar, 1, 1) X(byte, 1, 1) X(packed, 1, 1) X(truth, 1, 1) X(i8, 1, 1) X(u8, 1, 1)     \
  X(short, 2, 2) X(ushort, 2, 2) X(i16, 2, 2) X(u16, 2, 2) X(int, 4, 4) X(uint, 4, 4) X(i32, 4, 4) X(u32, 4, 4)       \
  X(wchar, 4, 4) X(float, 4, 4) X(long, 8, 8) X(ulong, 8, 8) X(llong, 8, 8) X(ullong, 8, 8) X(i64, 8, 8) X(u64, 8, 8) \
  X(aint, 8, 8) X(double, 8, 8) X(ldouble, 16, 16) X(cfloat, 8, 8) X(cdouble, 16, 16) X(int_int, 8, 8)                \
  X(float_int, 8, 8) X(double_int, 12, 16) X(long_int, 12, 16)
#define FP_MPI_DECLARE(name, size, extent) extern const struct fp_MPI_type fp_MPI_##name;
FP_MPI_TYPES(FP_MPI_DECLARE)
#define MPI_CHAR (&fp_MPI_char)
#define MPI_SIGNED_CHAR (&fp_MPI_schar)
#define MPI_UNSIGNED_CHAR (&fp_MPI_uchar)
#define MPI_BYTE (&fp_MPI_byte)
#define MPI_PACKED (&fp_MPI_packed)
#define MPI_C_BOOL (&fp_MPI_truth)
#define MPI_CXX_BOOL (&fp_MPI_truth)
#define MPI_INT8_T (&fp_MPI_i8)
#define MPI_UINT8_T (&fp_MPI_u8)
#define MPI_SHORT (&fp_MPI_short)
#define MPI_UNSIGNED_SHORT (&fp_MPI_ushort)
#define MPI_INT16_T (&fp_MPI_i16)
#define MPI_UINT16_T (&fp_MPI_u16)
#define MPI_INT (&fp_MPI_int)
#define MPI_INTEGER (&fp_MPI_int)
#define MPI_UNSIGNED (&fp_MPI_uint)
#define MPI_INT32_T (&fp_MPI_i32)
#define MPI_UINT32_T (&fp_MPI_u32)
#define MPI_WCHAR (&fp_MPI_wchar)
#define MPI_FLOAT (&fp_MPI_float)
#define MPI_REAL (&fp_MPI_float)
#define MPI_LONG (&fp_MPI_long)
#define MPI_UNSIGNED_LONG (&fp_MPI_ulong)
#define MPI_LONG_LONG (&fp_MPI_llong)
#define MPI_LONG_LONG_INT (&fp_MPI_llong)
#define MPI_UNSIGNED_LONG_LONG (&fp_MPI_ullong)
#define MPI_INT64_T (&fp_MPI_i64)
#define MPI_UINT64_T (&fp_MPI_u64)
#define MPI_AINT (&fp_MPI_aint)
#define MPI_OFFSET (&fp_MPI_aint)
#define MPI_DOUBLE (&fp_MPI_double)
#define MPI_DOUBLE_PRECISION (&fp_MPI_double)
#define MPI_LONG_DOUBLE (&fp_MPI_ldouble)
#define MPI_COMPLEX (&fp_MPI_cfloat)
#define MPI_C_COMPLEX (&fp_MPI_cfloat)
#define MPI_C_FLOAT_COMPLEX (&fp_MPI_cfloat)
#define MPI_CXX_FLOAT_COMPLEX (&fp_MPI_cfloat)
#define MPI_DOUBLE_COMPLEX (&fp_MPI_cdouble)
#define MPI_C_DOUBLE_COMPLEX (&fp_MPI_cdouble)
#define MPI_CXX_DOUBLE_COMPLEX (&fp_MPI_cdouble)
#define MPI_2INT (&fp_MPI_int_int)
#define MPI_FLOAT_INT (&fp_MPI_float_int)
#define MPI_DOUBLE_INT (&fp_MPI_double_int)
#define MPI_LONG_INT (&fp_MPI_long_int)

#define FP_MPI(name, ...) int MPI_##name(__VA_ARGS__) __asm__("fp_MPI_" #name);
#define FP_IN const void*, int, MPI_Datatype
#define FP_OUT void*, int, MPI_Datatype
#define FP_IN_PARTS const void*, const int*, const int*, MPI_Datatype
#define FP_OUT_PARTS void*, const int*, const int*, MPI_Datatype
#define FP_REDUCED const void*, void*, int, MPI_Datatype, MPI_Op

FP_MPI(Init, int*, char***)
FP_MPI(Init_thread, int*, char***, int, int*)
FP_MPI(Initialized, int*)
FP_MPI(Finalize, void)
FP_MPI(Finalized, int*)
FP_MPI(Abort, MPI_Comm, int)
FP_MPI(Get_version, int*, int*)
FP_MPI(Get_processor_name, char*, int*)
FP_MPI(Get_library_version, char*, int*)
FP_MPI(Error_string, int, char*, int*)
FP_MPI(Alloc_mem, MPI_Aint, MPI_Info, void*)
FP_MPI(Free_mem, void*)
FP_MPI(Info_create, MPI_Info*)
FP_MPI(Info_set, MPI_Info, const char*, const char*)
FP_MPI(Info_free, MPI_Info*)
double MPI_Wtime(void) __asm__("fp_MPI_Wtime");
double MPI_Wtick(void) __asm__("fp_MPI_Wtick");

FP_MPI(Comm_rank, MPI_Comm, int*)
FP_MPI(Comm_size, MPI_Comm, int*)
FP_MPI(Comm_dup, MPI_Comm, MPI_Comm*)
FP_MPI(Comm_split, MPI_Comm, int, int, MPI_Comm*)
FP_MPI(Comm_split_type, MPI_Comm, int, int, MPI_Info, MPI_Comm*)
FP_MPI(Comm_group, MPI_Comm, MPI_Group*)
FP_MPI(Group_incl, MPI_Group, int, const int*, MPI_Group*)
FP_MPI(Group_excl, MPI_Group, int, const int*, MPI_Group*)
FP_MPI(Group_free, MPI_Group*)
FP_MPI(Comm_create, MPI_Comm, MPI_Group, MPI_Comm*)
FP_MPI(Comm_create_group, MPI_Comm, MPI_Group, int, MPI_Comm*)
FP_MPI(Comm_free, MPI_Comm*)
FP_MPI(Comm_set_errhandler, MPI_Comm, MPI_Errhandler)
FP_MPI(Dims_create, int, int, int*)
FP_MPI(Cart_create, MPI_Comm, int, const int*, const int*, int, MPI_Comm*)
FP_MPI(Cart_coords, MPI_Comm, int, int, int*)
FP_MPI(Cart_get, MPI_Comm, int, int*, int*, int*)
FP_MPI(Cart_rank, MPI_Comm, const int*, int*)
FP_MPI(Cart_shift, MPI_Comm, int, int, int*, int*)
FP_MPI(Cart_sub, MPI_Comm, const int*, MPI_Comm*)

FP_MPI(Type_contiguous, int, MPI_Datatype, MPI_Datatype*)
FP_MPI(Type_vector, int, int, int, MPI_Datatype, MPI_Datatype*)
FP_MPI(Type_create_hvector, int, int, MPI_Aint, MPI_Datatype, MPI_Datatype*)
FP_MPI(Type_create_subarray, int, const int*, const int*, const int*, int, MPI_Datatype, MPI_Datatype*)
FP_MPI(Type_create_struct, int, const int*, const MPI_Aint*, const MPI_Datatype*, MPI_Datatype*)
FP_MPI(Type_create_resized, MPI_Datatype, MPI_Aint, MPI_Aint, MPI_Datatype*)
FP_MPI(Type_commit, MPI_Datatype*)
FP_MPI(Type_free, MPI_Datatype*)
FP_MPI(Type_size, MPI_Datatype, int*)
FP_MPI(Type_get_extent, MPI_Datatype, MPI_Aint*, MPI_Aint*)
FP_MPI(Get_address, const void*, MPI_Aint*)

FP_MPI(Send, FP_IN, int, int, MPI_Comm)
FP_MPI(Ssend, FP_IN, int, int, MPI_Comm)
FP_MPI(Rsend, FP_IN, int, int, MPI_Comm)
FP_MPI(Isend, FP_IN, int, int, MPI_Comm, MPI_Request*)
FP_MPI(Issend, FP_IN, int, int, MPI_Comm, MPI_Request*)
FP_MPI(Recv, FP_OUT, int, int, MPI_Comm, MPI_Status*)
FP_MPI(Irecv, FP_OUT, int, int, MPI_Comm, MPI_Request*)
FP_MPI(Sendrecv, FP_IN, int, int, FP_OUT, int, int, MPI_Comm, MPI_Status*)
FP_MPI(Sendrecv_replace, FP_OUT, int, int, int, int, MPI_Comm, MPI_Status*)
FP_MPI(Probe, int, int, MPI_Comm, MPI_Status*)
FP_MPI(Iprobe, int, int, MPI_Comm, int*, MPI_Status*)
FP_MPI(Get_count, const MPI_Status*, MPI_Datatype, int*)
FP_MPI(Wait, MPI_Request*, MPI_Status*)
FP_MPI(Waitall, int, MPI_Request*, MPI_Status*)
FP_MPI(Waitany, int, MPI_Request*, int*, MPI_Status*)
FP_MPI(Test, MPI_Request*, int*, MPI_Status*)
FP_MPI(Testall, int, MPI_Request*, int*, MPI_Status*)
FP_MPI(Request_free, MPI_Request*)

FP_MPI(Barrier, MPI_Comm)
FP_MPI(Bcast, FP_OUT, int, MPI_Comm)
FP_MPI(Reduce, FP_REDUCED, int, MPI_Comm)
FP_MPI(Allreduce, FP_REDUCED, MPI_Comm)
FP_MPI(Scan, FP_REDUCED, MPI_Comm)
FP_MPI(Exscan, FP_REDUCED, MPI_Comm)
FP_MPI(Reduce_scatter_block, FP_REDUCED, MPI_Comm)
FP_MPI(Scatter, FP_IN, FP_OUT, int, MPI_Comm)
FP_MPI(Gather, FP_IN, FP_OUT, int, MPI_Comm)
FP_MPI(Allgather, FP_IN, FP_OUT, MPI_Comm)
FP_MPI(Alltoall, FP_IN, FP_OUT, MPI_Comm)
FP_MPI(Scatterv, FP_IN_PARTS, FP_OUT, int, MPI_Comm)
FP_MPI(Gatherv, FP_IN, FP_OUT_PARTS, int, MPI_Comm)
FP_MPI(Allgatherv, FP_IN, FP_OUT_PARTS, MPI_Comm)
FP_MPI(Alltoallv, FP_IN_PARTS, FP_OUT_PARTS, MPI_Comm)
FP_MPI(Ibarrier, MPI_Comm, MPI_Request*)
FP_MPI(Ibcast, FP_OUT, int, MPI_Comm, MPI_Request*)
FP_MPI(Ireduce, FP_REDUCED, int, MPI_Comm, MPI_Request*)
FP_MPI(Iallreduce, FP_REDUCED, MPI_Comm, MPI_Request*)

/* These have no contract, and give `unknown` where they are called. */
int MPI_Bsend(FP_IN, int, int, MPI_Comm), MPI_Buffer_attach(void*, int), MPI_Buffer_detach(void*, int*);
int MPI_Send_init(FP_IN, int, int, MPI_Comm, MPI_Request*), MPI_Recv_init(FP_OUT, int, int, MPI_Comm, MPI_Request*);
int MPI_Start(MPI_Request*), MPI_Startall(int, MPI_Request*), MPI_Cancel(MPI_Request*);
int MPI_Testany(int, MPI_Request*, int*, int*, MPI_Status*), MPI_Waitsome(int, MPI_Request*, int*, int*, MPI_Status*);
int MPI_Reduce_scatter(const void*, void*, const int*, MPI_Datatype, MPI_Op, MPI_Comm);
int MPI_Op_create(MPI_User_function*, int, MPI_Op*), MPI_Op_free(MPI_Op*);
int MPI_Pack(FP_IN, void*, int, int*, MPI_Comm), MPI_Unpack(const void*, int, int*, FP_OUT, MPI_Comm);
int MPI_Type_indexed(int, const int*, const int*, MPI_Datatype, MPI_Datatype*);
int MPI_Comm_compare(MPI_Comm, MPI_Comm, int*), MPI_Group_rank(MPI_Group, int*), MPI_Group_size(MPI_Group, int*);
int MPI_Win_create(void*, MPI_Aint, int, MPI_Info, MPI_Comm, MPI_Win*), MPI_Win_free(MPI_Win*);
int MPI_Win_allocate(MPI_Aint, int, MPI_Info, MPI_Comm, void*, MPI_Win*), MPI_Win_fence(int, MPI_Win);
int MPI_Win_lock(int, int, int, MPI_Win), MPI_Win_unlock(int, MPI_Win);
int MPI_Put(FP_IN, int, MPI_Aint, int, MPI_Datatype, MPI_Win), MPI_Get(FP_OUT, int, MPI_Aint, int, MPI_Datatype, MPI_Win);
int MPI_File_open(MPI_Comm, const char*, int, MPI_Info, MPI_File*), MPI_File_close(MPI_File*);
int MPI_File_seek(MPI_File, MPI_Offset, int), MPI_File_get_size(MPI_File, MPI_Offset*);
int MPI_File_set_view(MPI_File, MPI_Offset, MPI_Datatype, MPI_Datatype, const char*, MPI_Info);
int MPI_File_read(MPI_File, FP_OUT, MPI_Status*), MPI_File_read_all(MPI_File, FP_OUT, MPI_Status*);
int MPI_File_write(MPI_File, FP_IN, MPI_Status*), MPI_File_write_all(MPI_File, FP_IN, MPI_Status*);
int MPI_File_read_at(MPI_File, MPI_Offset, FP_OUT, MPI_Status*), MPI_File_read_at_all(MPI_File, MPI_Offset, FP_OUT, MPI_Status*);
int MPI_File_write_at(MPI_File, MPI_Offset, FP_IN, MPI_Status*), MPI_File_write_at_all(MPI_File, MPI_Offset, FP_IN, MPI_Status*);

#undef FP_MPI
#undef FP_IN
#undef FP_OUT
#undef FP_IN_PARTS
#undef FP_OUT_PARTS
#undef FP_REDUCED
#ifdef __cplusplus
}
#endif
