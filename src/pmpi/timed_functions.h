// The rows of functions.h for the calls that the MPI runs and copse only times. In place of a
// handler each names its timer (timers.hpp).
#pragma once

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)

#define COPSE_TIMED(X, Name, timer, ...) X(MPI_##Name, checked, timed, (timers::timer), __VA_ARGS__)

// The parameters of one message but its communicator.
#define COPSE_MESSAGE(Data, Count) Data, Count, MPI_Datatype, int, int

#define COPSE_TIMED_SEND(X, Name, Iname, suffix, Count)                                                         \
  COPSE_TIMED(X, Iname##suffix, StartSend, COPSE_MESSAGE(const void*, Count), MPI_Comm, MPI_Request*)           \
  COPSE_TIMED(X, Name##_init##suffix, SetUpSend, COPSE_MESSAGE(const void*, Count), MPI_Comm, MPI_Request*)

// Those that have a large-count form. The blocking calls that have handlers are in functions.h.
#define COPSE_TIMED_MESSAGES(X, suffix, Count)                                                                  \
  COPSE_TIMED_SEND(X, Send, Isend, suffix, Count)                                                               \
  COPSE_TIMED_SEND(X, Ssend, Issend, suffix, Count)                                                             \
  COPSE_TIMED_SEND(X, Bsend, Ibsend, suffix, Count)                                                             \
  COPSE_TIMED_SEND(X, Rsend, Irsend, suffix, Count)                                                             \
  COPSE_TIMED(X, Bsend##suffix, Send, COPSE_MESSAGE(const void*, Count), MPI_Comm)                              \
  COPSE_TIMED(X, Rsend##suffix, Send, COPSE_MESSAGE(const void*, Count), MPI_Comm)                              \
  COPSE_TIMED(X, Irecv##suffix, StartReceive, COPSE_MESSAGE(void*, Count), MPI_Comm, MPI_Request*)              \
  COPSE_TIMED(X, Recv_init##suffix, StartReceive, COPSE_MESSAGE(void*, Count), MPI_Comm, MPI_Request*)          \
  COPSE_TIMED(X, Mrecv##suffix, BlockingMessages, void*, Count, MPI_Datatype, MPI_Message*, MPI_Status*)        \
  COPSE_TIMED(X, Imrecv##suffix, StartUnknown, void*, Count, MPI_Datatype, MPI_Message*, MPI_Request*)          \
  COPSE_TIMED(X, Sendrecv_replace##suffix, Swap, COPSE_MESSAGE(void*, Count), int, int, MPI_Comm, MPI_Status*)  \
  COPSE_TIMED(X, Isendrecv_replace##suffix, Swap, COPSE_MESSAGE(void*, Count), int, int, MPI_Comm, MPI_Request*) \
  COPSE_TIMED(X, Isendrecv##suffix, SendAndReceive,                                                             \
              COPSE_MESSAGE(const void*, Count), COPSE_MESSAGE(void*, Count), MPI_Comm, MPI_Request*)

#define COPSE_TIMED_POINT_TO_POINT(X)                                                                           \
  COPSE_TIMED_MESSAGES(X, , int)                                                                                \
  COPSE_TIMED_MESSAGES(X, _c, MPI_Count)                                                                        \
  COPSE_TIMED(X, Send_c, Send, COPSE_MESSAGE(const void*, MPI_Count), MPI_Comm)                                 \
  COPSE_TIMED(X, Ssend_c, Send, COPSE_MESSAGE(const void*, MPI_Count), MPI_Comm)                                \
  COPSE_TIMED(X, Recv_c, Receive, COPSE_MESSAGE(void*, MPI_Count), MPI_Comm, MPI_Status*)                       \
  COPSE_TIMED(X, Sendrecv_c, SendAndReceive,                                                                    \
              COPSE_MESSAGE(const void*, MPI_Count), COPSE_MESSAGE(void*, MPI_Count), MPI_Comm, MPI_Status*)    \
  COPSE_TIMED(X, Mprobe, Probe, int, int, MPI_Comm, MPI_Message*, MPI_Status*)                                  \
  COPSE_TIMED(X, Iprobe, Iprobe, int, int, MPI_Comm, int*, MPI_Status*)                                         \
  COPSE_TIMED(X, Improbe, Iprobe, int, int, MPI_Comm, int*, MPI_Message*, MPI_Status*)                          \
  COPSE_TIMED(X, Grequest_start, StartUnknown, MPI_Grequest_query_function*, MPI_Grequest_free_function*,       \
              MPI_Grequest_cancel_function*, void*, MPI_Request*)                                               \
  COPSE_TIMED(X, Cancel, LocalMessages, MPI_Request*)                                                           \
  COPSE_TIMED(X, Buffer_detach, BlockingMessages, void*, int*)                                                  \
  COPSE_TIMED(X, Buffer_detach_c, BlockingMessages, void*, MPI_Count*)                                          \
  COPSE_TIMED(X, Pready, LocalMessages, int, MPI_Request)                                                       \
  COPSE_TIMED(X, Pready_range, LocalMessages, int, int, MPI_Request)                                            \
  COPSE_TIMED(X, Parrived, PollMessages, MPI_Request, int, int*)                                                \
  X(MPI_Pready_list, unchecked, timed, (timers::LocalMessages), int, const int*, MPI_Request)                   \
  X(MPI_Psend_init, unchecked, timed, (timers::SetUpPartitioned<true>),                                         \
    const void*, int, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Info, MPI_Request*)                      \
  X(MPI_Precv_init, unchecked, timed, (timers::SetUpPartitioned<false>),                                        \
    void*, int, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Info, MPI_Request*)

// The parameters that name a place in a window.
#define COPSE_TARGET(Count) int, MPI_Aint, Count, MPI_Datatype

#define COPSE_TIMED_ACCESS(X, Name, Rname, suffix, timer, ...)                                                  \
  COPSE_TIMED(X, Name##suffix, timer, __VA_ARGS__, MPI_Win)                                                     \
  COPSE_TIMED(X, Rname##suffix, timer, __VA_ARGS__, MPI_Win, MPI_Request*)

#define COPSE_TIMED_ACCESSES(X, suffix, Count, Unit)                                                            \
  COPSE_TIMED_ACCESS(X, Put, Rput, suffix, Put, const void*, Count, MPI_Datatype, COPSE_TARGET(Count))          \
  COPSE_TIMED_ACCESS(X, Get, Rget, suffix, Get, void*, Count, MPI_Datatype, COPSE_TARGET(Count))                \
  COPSE_TIMED_ACCESS(X, Accumulate, Raccumulate, suffix, Accumulate,                                            \
                     const void*, Count, MPI_Datatype, COPSE_TARGET(Count), MPI_Op)                             \
  COPSE_TIMED_ACCESS(X, Get_accumulate, Rget_accumulate, suffix, GetAccumulate,                                 \
                     const void*, Count, MPI_Datatype, void*, Count, MPI_Datatype, COPSE_TARGET(Count), MPI_Op) \
  COPSE_TIMED(X, Win_allocate_shared##suffix, MakeWindow<2>, MPI_Aint, Unit, MPI_Info, MPI_Comm, void*, MPI_Win*)

#define COPSE_TIMED_ONE_SIDED(X)                                                                                \
  COPSE_TIMED_ACCESSES(X, , int, int)                                                                           \
  COPSE_TIMED_ACCESSES(X, _c, MPI_Count, MPI_Aint)                                                              \
  COPSE_TIMED(X, Fetch_and_op, FetchAndOp, const void*, void*, MPI_Datatype, int, MPI_Aint, MPI_Op, MPI_Win)    \
  COPSE_TIMED(X, Compare_and_swap, CompareAndSwap,                                                              \
              const void*, const void*, void*, MPI_Datatype, int, MPI_Aint, MPI_Win)                            \
  COPSE_TIMED(X, Win_free, FreeWindow, MPI_Win*)                                                                \
  COPSE_TIMED(X, Win_attach, LocalWindow, MPI_Win, void*, MPI_Aint)                                             \
  COPSE_TIMED(X, Win_detach, LocalWindow, MPI_Win, const void*)                                                 \
  COPSE_TIMED(X, Win_sync, LocalWindow, MPI_Win)                                                                \
  COPSE_TIMED(X, Win_test, PollWindow, MPI_Win, int*)                                                           \
  COPSE_TIMED(X, Win_fence, BlockingWindow, int, MPI_Win)                                                       \
  COPSE_TIMED(X, Win_post, BlockingWindow, MPI_Group, int, MPI_Win)                                             \
  COPSE_TIMED(X, Win_start, BlockingWindow, MPI_Group, int, MPI_Win)                                            \
  COPSE_TIMED(X, Win_complete, BlockingWindow, MPI_Win)                                                         \
  COPSE_TIMED(X, Win_wait, BlockingWindow, MPI_Win)                                                             \
  COPSE_TIMED(X, Win_lock, BlockingWindow, int, int, int, MPI_Win)                                              \
  COPSE_TIMED(X, Win_unlock, BlockingWindow, int, MPI_Win)                                                      \
  COPSE_TIMED(X, Win_lock_all, BlockingWindow, int, MPI_Win)                                                    \
  COPSE_TIMED(X, Win_unlock_all, BlockingWindow, MPI_Win)                                                       \
  COPSE_TIMED(X, Win_flush, BlockingWindow, int, MPI_Win)                                                       \
  COPSE_TIMED(X, Win_flush_all, BlockingWindow, MPI_Win)                                                        \
  COPSE_TIMED(X, Win_flush_local, BlockingWindow, int, MPI_Win)                                                 \
  COPSE_TIMED(X, Win_flush_local_all, BlockingWindow, MPI_Win)

// `verb` is read or write. The parameters are those before the buffer.
#define COPSE_TIMED_TRANSFER(X, verb, kind, suffix, timer, Data, Count, ...)                                    \
  COPSE_TIMED(X, File_##verb##kind##suffix, timer, __VA_ARGS__, Data, Count, MPI_Datatype, MPI_Status*)         \
  COPSE_TIMED(X, File_i##verb##kind##suffix, timer, __VA_ARGS__, Data, Count, MPI_Datatype, MPI_Request*)

#define COPSE_TIMED_TRANSFERS(X, verb, suffix, Data, Count)                                                     \
  COPSE_TIMED_TRANSFER(X, verb, , suffix, Transfer, Data, Count, MPI_File)                                      \
  COPSE_TIMED_TRANSFER(X, verb, _all, suffix, Transfer, Data, Count, MPI_File)                                  \
  COPSE_TIMED_TRANSFER(X, verb, _shared, suffix, Transfer, Data, Count, MPI_File)                               \
  COPSE_TIMED_TRANSFER(X, verb, _at, suffix, TransferAt, Data, Count, MPI_File, MPI_Offset)                     \
  COPSE_TIMED_TRANSFER(X, verb, _at_all, suffix, TransferAt, Data, Count, MPI_File, MPI_Offset)                 \
  COPSE_TIMED(X, File_##verb##_ordered##suffix, Transfer, MPI_File, Data, Count, MPI_Datatype, MPI_Status*)     \
  COPSE_TIMED(X, File_##verb##_all_begin##suffix, Transfer, MPI_File, Data, Count, MPI_Datatype)                \
  COPSE_TIMED(X, File_##verb##_ordered_begin##suffix, Transfer, MPI_File, Data, Count, MPI_Datatype)            \
  COPSE_TIMED(X, File_##verb##_at_all_begin##suffix, TransferAt, MPI_File, MPI_Offset, Data, Count, MPI_Datatype)

#define COPSE_TIMED_VERB(X, verb, Data)                                                                         \
  COPSE_TIMED_TRANSFERS(X, verb, , Data, int)                                                                   \
  COPSE_TIMED_TRANSFERS(X, verb, _c, Data, MPI_Count)                                                           \
  COPSE_TIMED(X, File_##verb##_all_end, File, MPI_File, Data, MPI_Status*)                                      \
  COPSE_TIMED(X, File_##verb##_ordered_end, File, MPI_File, Data, MPI_Status*)                                  \
  COPSE_TIMED(X, File_##verb##_at_all_end, File, MPI_File, Data, MPI_Status*)

#define COPSE_TIMED_IO(X)                                                                                       \
  COPSE_TIMED_VERB(X, read, void*)                                                                              \
  COPSE_TIMED_VERB(X, write, const void*)                                                                       \
  COPSE_TIMED(X, File_open, File, MPI_Comm, const char*, int, MPI_Info, MPI_File*)                              \
  COPSE_TIMED(X, File_close, File, MPI_File*)                                                                   \
  COPSE_TIMED(X, File_delete, File, const char*, MPI_Info)                                                      \
  COPSE_TIMED(X, File_sync, File, MPI_File)                                                                     \
  COPSE_TIMED(X, File_get_size, File, MPI_File, MPI_Offset*)                                                    \
  COPSE_TIMED(X, File_set_size, File, MPI_File, MPI_Offset)                                                     \
  COPSE_TIMED(X, File_preallocate, File, MPI_File, MPI_Offset)                                                  \
  COPSE_TIMED(X, File_set_info, File, MPI_File, MPI_Info)                                                       \
  COPSE_TIMED(X, File_set_atomicity, File, MPI_File, int)                                                       \
  COPSE_TIMED(X, File_seek_shared, File, MPI_File, MPI_Offset, int)                                             \
  COPSE_TIMED(X, File_set_view, File, MPI_File, MPI_Offset, MPI_Datatype, MPI_Datatype, const char*, MPI_Info)

#define COPSE_TIMED_INTERCOMMUNICATORS(X)                                                                       \
  COPSE_TIMED(X, Intercomm_create, Construct, MPI_Comm, int, MPI_Comm, int, int, MPI_Comm*)                     \
  COPSE_TIMED(X, Intercomm_create_from_groups, Construct,                                                       \
              MPI_Group, int, MPI_Group, int, const char*, MPI_Info, MPI_Errhandler, MPI_Comm*)                 \
  COPSE_TIMED(X, Comm_spawn, Connect, const char*, char**, int, MPI_Info, int, MPI_Comm, MPI_Comm*, int*)       \
  COPSE_TIMED(X, Comm_spawn_multiple, Connect,                                                                  \
              int, char**, char***, const int*, const MPI_Info*, int, MPI_Comm, MPI_Comm*, int*)                \
  COPSE_TIMED(X, Comm_accept, Connect, const char*, MPI_Info, int, MPI_Comm, MPI_Comm*)                         \
  COPSE_TIMED(X, Comm_connect, Connect, const char*, MPI_Info, int, MPI_Comm, MPI_Comm*)                        \
  COPSE_TIMED(X, Comm_join, Connect, int, MPI_Comm*)

#define COPSE_TIMED_FUNCTIONS(X) \
  COPSE_TIMED_POINT_TO_POINT(X)  \
  COPSE_TIMED_ONE_SIDED(X)       \
  COPSE_TIMED_IO(X)              \
  COPSE_TIMED_INTERCOMMUNICATORS(X)

// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
