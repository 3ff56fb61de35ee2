/* PAPI 7's calls for counting and its constants, implemented with libpcount. See libpcount(3). */
#ifndef PCOUNT_COMPAT_PAPI_H
#define PCOUNT_COMPAT_PAPI_H

/* Programs rely on these without including them. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/types.h>

#include "../../pcount.h"

#define PAPI_VERSION_NUMBER(major, minor, revision, increment) \
	((major) << 24 | (minor) << 16 | (revision) << 8 | (increment))
#define PAPI_VERSION_MAJOR(version) ((version) >> 24 & 0xff)
#define PAPI_VERSION_MINOR(version) ((version) >> 16 & 0xff)
#define PAPI_VERSION_REVISION(version) ((version) >> 8 & 0xff)
#define PAPI_VERSION_INCREMENT(version) (0xff & (version))
#define PAPI_VERSION PAPI_VERSION_NUMBER(7, 0, 0, 0)
#define PAPI_VER_CURRENT PAPI_VERSION

#define PAPI_OK 0
#define PAPI_EINVAL (-1)
#define PAPI_ENOMEM (-2)
#define PAPI_ESYS (-3)
#define PAPI_ECMP (-4)
#define PAPI_ECLOST (-5)
#define PAPI_EBUG (-6)
#define PAPI_ENOEVNT (-7)
#define PAPI_ECNFLCT (-8)
#define PAPI_ENOTRUN (-9)
#define PAPI_EISRUN (-10)
#define PAPI_ENOEVST (-11)
#define PAPI_ENOTPRESET (-12)
#define PAPI_ENOCNTR (-13)
#define PAPI_EMISC (-14)
#define PAPI_EPERM (-15)
#define PAPI_ENOINIT (-16)
#define PAPI_ENOCMP (-17)
#define PAPI_ENOSUPP (-18)
#define PAPI_ENOIMPL (-19)
#define PAPI_EBUF (-20)
#define PAPI_EINVAL_DOM (-21)
#define PAPI_EATTR (-22)
#define PAPI_ECOUNT (-23)
#define PAPI_ECOMBO (-24)
#define PAPI_ECMP_DISABLED (-25)
#define PAPI_EDELAY_INIT (-26)
#define PAPI_EMULPASS (-27)
#define PAPI_ESBSTR PAPI_ECMP

#define PAPI_NULL (-1)
#define PAPI_MIN_STR_LEN 64
#define PAPI_MAX_STR_LEN 128
#define PAPI_2MAX_STR_LEN 256
#define PAPI_HUGE_STR_LEN 1024
#define PAPI_MAX_PRESET_EVENTS 128
#define PAPI_PRESET_MASK INT_MIN
#define PAPI_NATIVE_MASK 0x40000000
#define PAPI_PRESET_AND_MASK 0x7fffffff
#define PAPI_NATIVE_AND_MASK 0xbfffffff

typedef long long long_long;
typedef unsigned long long u_long_long;
typedef unsigned long PAPI_thread_id_t;

/* clang-format off */
#define PCOUNT_PAPI_PRESETS(X) \
	X(L1_DCM) X(L1_ICM) X(L2_DCM) X(L2_ICM) X(L3_DCM) X(L3_ICM) X(L1_TCM) X(L2_TCM) \
	X(L3_TCM) X(CA_SNP) X(CA_SHR) X(CA_CLN) X(CA_INV) X(CA_ITV) X(L3_LDM) X(L3_STM) \
	X(BRU_IDL) X(FXU_IDL) X(FPU_IDL) X(LSU_IDL) X(TLB_DM) X(TLB_IM) X(TLB_TL) X(L1_LDM) \
	X(L1_STM) X(L2_LDM) X(L2_STM) X(BTAC_M) X(PRF_DM) X(L3_DCH) X(TLB_SD) X(CSR_FAL) \
	X(CSR_SUC) X(CSR_TOT) X(MEM_SCY) X(MEM_RCY) X(MEM_WCY) X(STL_ICY) X(FUL_ICY) \
	X(STL_CCY) X(FUL_CCY) X(HW_INT) X(BR_UCN) X(BR_CN) X(BR_TKN) X(BR_NTK) X(BR_MSP) \
	X(BR_PRC) X(FMA_INS) X(TOT_IIS) X(TOT_INS) X(INT_INS) X(FP_INS) X(LD_INS) X(SR_INS) \
	X(BR_INS) X(VEC_INS) X(RES_STL) X(FP_STAL) X(TOT_CYC) X(LST_INS) X(SYC_INS) X(L1_DCH) \
	X(L2_DCH) X(L1_DCA) X(L2_DCA) X(L3_DCA) X(L1_DCR) X(L2_DCR) X(L3_DCR) X(L1_DCW) \
	X(L2_DCW) X(L3_DCW) X(L1_ICH) X(L2_ICH) X(L3_ICH) X(L1_ICA) X(L2_ICA) X(L3_ICA) \
	X(L1_ICR) X(L2_ICR) X(L3_ICR) X(L1_ICW) X(L2_ICW) X(L3_ICW) X(L1_TCH) X(L2_TCH) \
	X(L3_TCH) X(L1_TCA) X(L2_TCA) X(L3_TCA) X(L1_TCR) X(L2_TCR) X(L3_TCR) X(L1_TCW) \
	X(L2_TCW) X(L3_TCW) X(FML_INS) X(FAD_INS) X(FDV_INS) X(FSQ_INS) X(FNV_INS) X(FP_OPS) \
	X(SP_OPS) X(DP_OPS) X(VEC_SP) X(VEC_DP) X(REF_CYC)
/* clang-format on */

#define PCOUNT_PAPI_INDEX(name) PCOUNT_PAPI_INDEX_##name,
#define PCOUNT_PAPI_CODE(name) PAPI_##name = PAPI_PRESET_MASK + PCOUNT_PAPI_INDEX_##name,

enum { PCOUNT_PAPI_PRESETS(PCOUNT_PAPI_INDEX) PCOUNT_PAPI_PRESET_COUNT };
enum { PCOUNT_PAPI_PRESETS(PCOUNT_PAPI_CODE) PAPI_END };

enum {
	PAPI_NOT_INITED,
	PAPI_LOW_LEVEL_INITED,
	PAPI_HIGH_LEVEL_INITED,
	PAPI_THREAD_LEVEL_INITED = 4
};
enum { PAPI_QUIET, PAPI_VERB_ECONT };
enum {
	PAPI_STOPPED = 1,
	PAPI_RUNNING = 2,
	PAPI_PAUSED = 4,
	PAPI_NOT_INIT = 8,
	PAPI_OVERFLOWING = 0x10,
	PAPI_PROFILING = 0x20,
	PAPI_MULTIPLEXING = 0x40,
	PAPI_ATTACHED = 0x80
};
enum {
	PAPI_DOM_USER = 1,
	PAPI_DOM_KERNEL = 2,
	PAPI_DOM_OTHER = 4,
	PAPI_DOM_SUPERVISOR = 8,
	PAPI_DOM_ALL = 15,
	PAPI_DOM_MIN = PAPI_DOM_USER,
	PAPI_DOM_MAX = PAPI_DOM_ALL
};
enum {
	PAPI_GRN_THR = 1,
	PAPI_GRN_PROC = 2,
	PAPI_GRN_PROCG = 4,
	PAPI_GRN_SYS = 8,
	PAPI_GRN_SYS_CPU = 16,
	PAPI_GRN_MIN = PAPI_GRN_THR,
	PAPI_GRN_MAX = PAPI_GRN_SYS_CPU
};
enum {
	PAPI_ENUM_EVENTS,
	PAPI_ENUM_FIRST,
	PAPI_PRESET_ENUM_AVAIL,
	PAPI_NTV_ENUM_UMASKS = 15,
	PAPI_ENUM_ALL = PAPI_ENUM_EVENTS
};
enum { PAPI_USR1_LOCK, PAPI_USR2_LOCK, PAPI_NUM_LOCK, PAPI_LOCK_USR1 = 0, PAPI_LOCK_USR2 };
enum { PAPI_USR1_TLS, PAPI_USR2_TLS, PAPI_TLS_USR1 = 0, PAPI_TLS_USR2 };
enum {
	PAPI_VENDOR_UNKNOWN,
	PAPI_VENDOR_INTEL,
	PAPI_VENDOR_AMD,
	PAPI_VENDOR_IBM,
	PAPI_VENDOR_ARM = 7
};
/* The options of PAPI_get_opt() and PAPI_set_opt(). */
enum {
	PAPI_DEFDOM = 4,
	PAPI_DOMAIN = 5,
	PAPI_DEFGRN = 6,
	PAPI_GRANUL = 7,
	PAPI_MAX_MPX_CTRS = 11,
	PAPI_CLOCKRATE = 14,
	PAPI_MAX_HWCTRS = 15,
	PAPI_HWINFO = 16,
	PAPI_MAX_CPUS = 18,
	PAPI_LIB_VERSION = 21,
	PAPI_COMPONENTINFO = 22
};

enum { PAPI_MH_TYPE_EMPTY, PAPI_MH_TYPE_INST, PAPI_MH_TYPE_DATA, PAPI_MH_TYPE_UNIFIED };
enum { PAPI_MAX_MEM_HIERARCHY_LEVELS = 4, PAPI_MH_MAX_LEVELS = 6 };
#define PAPI_MH_CACHE_TYPE(type) (0xf & (type))
/* These two give 0: the policies are not known. */
#define PAPI_MH_CACHE_WRITE_POLICY(type) (0xf0 & (type))
#define PAPI_MH_CACHE_REPLACEMENT_POLICY(type) (0xf00 & (type))

typedef struct {
	int type, size, line_size, num_lines, associativity;
} PAPI_mh_cache_info_t;

typedef struct {
	PAPI_mh_cache_info_t cache[PAPI_MH_MAX_LEVELS];
} PAPI_mh_level_t;

typedef struct {
	int levels;
	PAPI_mh_level_t level[PAPI_MAX_MEM_HIERARCHY_LEVELS];
} PAPI_mh_info_t;

typedef struct {
	int ncpu, threads, cores; /* per memory node, per core and per socket */
	int sockets, nnodes, totalcpus;
	int vendor, model, cpuid_family, cpuid_model, cpuid_stepping;
	char vendor_string[PAPI_MAX_STR_LEN], model_string[PAPI_MAX_STR_LEN];
	float revision;
	/* All four are the nominal rate, or 0 if it is unknown. */
	float mhz;
	int cpu_min_mhz, cpu_max_mhz, clock_mhz;
	PAPI_mh_info_t mem_hierarchy;
} PAPI_hw_info_t;

typedef struct {
	char name[PAPI_MAX_STR_LEN], short_name[PAPI_MIN_STR_LEN], description[PAPI_MAX_STR_LEN];
	char version[PAPI_MIN_STR_LEN], disabled_reason[PAPI_HUGE_STR_LEN];
	int disabled, CmpIdx, num_cntrs, num_mpx_cntrs;
	int default_domain, available_domains, default_granularity, available_granularities;
	int cntr_umasks, attach, cpu, inherit, hardware_intr; /* libpcount has none of these */
} PAPI_component_info_t;

typedef struct {
	unsigned event_code;
	char symbol[PAPI_HUGE_STR_LEN], short_descr[PAPI_MIN_STR_LEN],
		long_descr[PAPI_HUGE_STR_LEN];
	char units[PAPI_MIN_STR_LEN], derived[PAPI_MIN_STR_LEN];
	char note[PAPI_HUGE_STR_LEN]; /* why it cannot be counted */
	int component_index;
	unsigned count; /* the counters that it takes; 0 if it cannot be counted */
} PAPI_event_info_t;

typedef struct {
	int def_cidx, eventset, domain;
} PAPI_domain_option_t;

typedef struct {
	int def_cidx, eventset, granularity;
} PAPI_granularity_option_t;

typedef union {
	PAPI_domain_option_t domain, defdomain;
	PAPI_granularity_option_t granularity, defgranularity;
	const PAPI_hw_info_t *hw_info;
	const PAPI_component_info_t *cmp_info;
} PAPI_option_t;

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* clang-format off */
/* The library. */
PCOUNT_COMPAT(int, PAPI_library_init, (int version));
PCOUNT_COMPAT(int, PAPI_is_initialized, (void));
PCOUNT_COMPAT(void, PAPI_shutdown, (void));
PCOUNT_COMPAT(int, PAPI_set_debug, (int level));
PCOUNT_COMPAT(char *, PAPI_strerror, (int code));
PCOUNT_COMPAT(void, PAPI_perror, (const char *prefix));
PCOUNT_COMPAT(int, PAPI_get_opt, (int option, PAPI_option_t *value));
PCOUNT_COMPAT(int, PAPI_get_cmp_opt, (int option, PAPI_option_t *value, int component));
PCOUNT_COMPAT(int, PAPI_set_opt, (int option, PAPI_option_t *value));
PCOUNT_COMPAT(int, PAPI_set_domain, (int domain));
PCOUNT_COMPAT(int, PAPI_set_cmp_domain, (int domain, int component));
PCOUNT_COMPAT(int, PAPI_set_granularity, (int granularity));
PCOUNT_COMPAT(int, PAPI_multiplex_init, (void));

/* Threads. */
PCOUNT_COMPAT(int, PAPI_thread_init, (unsigned long (*id)(void)));
PCOUNT_COMPAT(unsigned long, PAPI_thread_id, (void));
PCOUNT_COMPAT(int, PAPI_register_thread, (void));
PCOUNT_COMPAT(int, PAPI_unregister_thread, (void));
PCOUNT_COMPAT(int, PAPI_lock, (int lock));
PCOUNT_COMPAT(int, PAPI_unlock, (int lock));
PCOUNT_COMPAT(int, PAPI_get_thr_specific, (int tag, void **pointer));
PCOUNT_COMPAT(int, PAPI_set_thr_specific, (int tag, void *pointer));

/* Events. */
PCOUNT_COMPAT(int, PAPI_event_name_to_code, (const char *name, int *event));
PCOUNT_COMPAT(int, PAPI_event_code_to_name, (int event, char *name));
PCOUNT_COMPAT(int, PAPI_query_event, (int event));
PCOUNT_COMPAT(int, PAPI_query_named_event, (const char *name));
PCOUNT_COMPAT(int, PAPI_get_event_info, (int event, PAPI_event_info_t *info));
PCOUNT_COMPAT(int, PAPI_get_event_component, (int event));
PCOUNT_COMPAT(int, PAPI_enum_event, (int *event, int modifier));
PCOUNT_COMPAT(int, PAPI_enum_cmp_event, (int *event, int modifier, int component));

/* Event sets. */
PCOUNT_COMPAT(int, PAPI_create_eventset, (int *handle));
PCOUNT_COMPAT(int, PAPI_cleanup_eventset, (int handle));
PCOUNT_COMPAT(int, PAPI_destroy_eventset, (int *handle));
PCOUNT_COMPAT(int, PAPI_assign_eventset_component, (int handle, int component));
PCOUNT_COMPAT(int, PAPI_get_eventset_component, (int handle));
PCOUNT_COMPAT(int, PAPI_add_event, (int handle, int event));
PCOUNT_COMPAT(int, PAPI_add_named_event, (int handle, const char *name));
PCOUNT_COMPAT(int, PAPI_add_events, (int handle, const int *events, int count));
PCOUNT_COMPAT(int, PAPI_remove_event, (int handle, int event));
PCOUNT_COMPAT(int, PAPI_remove_named_event, (int handle, const char *name));
PCOUNT_COMPAT(int, PAPI_remove_events, (int handle, const int *events, int count));
PCOUNT_COMPAT(int, PAPI_num_events, (int handle));
PCOUNT_COMPAT(int, PAPI_list_events, (int handle, int *events, int *count));
PCOUNT_COMPAT(int, PAPI_set_multiplex, (int handle));
PCOUNT_COMPAT(int, PAPI_get_multiplex, (int handle));
PCOUNT_COMPAT(int, PAPI_state, (int handle, int *state));
PCOUNT_COMPAT(int, PAPI_start, (int handle));
PCOUNT_COMPAT(int, PAPI_read, (int handle, long long *values));
PCOUNT_COMPAT(int, PAPI_read_ts, (int handle, long long *values, long long *cycles));
PCOUNT_COMPAT(int, PAPI_accum, (int handle, long long *values));
PCOUNT_COMPAT(int, PAPI_reset, (int handle));
PCOUNT_COMPAT(int, PAPI_stop, (int handle, long long *values));

/* The machine and its clocks. */
PCOUNT_COMPAT(const PAPI_hw_info_t *, PAPI_get_hardware_info, (void));
PCOUNT_COMPAT(const PAPI_component_info_t *, PAPI_get_component_info, (int component));
PCOUNT_COMPAT(int, PAPI_get_component_index, (const char *name));
PCOUNT_COMPAT(int, PAPI_num_components, (void));
PCOUNT_COMPAT(int, PAPI_num_cmp_hwctrs, (int component));
PCOUNT_COMPAT(int, PAPI_num_hwctrs, (void));
PCOUNT_COMPAT(int, PAPI_num_counters, (void));
PCOUNT_COMPAT(long long, PAPI_get_real_nsec, (void));
PCOUNT_COMPAT(long long, PAPI_get_real_usec, (void));
PCOUNT_COMPAT(long long, PAPI_get_real_cyc, (void));
PCOUNT_COMPAT(long long, PAPI_get_virt_nsec, (void));
PCOUNT_COMPAT(long long, PAPI_get_virt_usec, (void));
PCOUNT_COMPAT(long long, PAPI_get_virt_cyc, (void));

/* Calls that need no event set. The last four are from PAPI 5. */
PCOUNT_COMPAT(int, PAPI_ipc, (float *real_s, float *cpu_s, long long *instructions, float *ipc));
PCOUNT_COMPAT(int, PAPI_flops_rate,
              (int event, float *real_s, float *cpu_s, long long *count, float *millions_per_s));
PCOUNT_COMPAT(int, PAPI_flips_rate,
              (int event, float *real_s, float *cpu_s, long long *count, float *millions_per_s));
PCOUNT_COMPAT(int, PAPI_rate_stop, (void));
PCOUNT_COMPAT(int, PAPI_start_counters, (const int *events, int count));
PCOUNT_COMPAT(int, PAPI_read_counters, (long long *values, int count));
PCOUNT_COMPAT(int, PAPI_accum_counters, (long long *values, int count));
PCOUNT_COMPAT(int, PAPI_stop_counters, (long long *values, int count));

/* Regions. */
#ifdef PCOUNT_DISABLE
#define PAPI_hl_region_begin(name) PCOUNT_NO_CALL(name)
#define PAPI_hl_region_end(name) PCOUNT_NO_CALL(name)
#define PAPI_hl_read(name) PCOUNT_NO_CALL(name)
#define PAPI_hl_stop() PCOUNT_NO_CALL("")
#else
PCOUNT_COMPAT(int, PAPI_hl_region_begin, (const char *name));
PCOUNT_COMPAT(int, PAPI_hl_region_end, (const char *name));
PCOUNT_COMPAT(int, PAPI_hl_read, (const char *name));
PCOUNT_COMPAT(int, PAPI_hl_stop, (void));
PCOUNT_BIND_EARLY(PAPI_hl_region_end)
#endif
/* clang-format on */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

/* libpcount lacks these. Older compilers would only warn of a call that is not declared. */
#pragma GCC poison PAPI_attach PAPI_detach PAPI_overflow PAPI_get_overflow_event_index PAPI_profil
#pragma GCC poison PAPI_sprofil PAPI_write PAPI_epc PAPI_list_threads PAPI_get_dmem_info
#pragma GCC poison PAPI_get_executable_info PAPI_get_shared_lib_info PAPI_set_cmp_granularity
#pragma GCC poison PAPI_disable_component PAPI_disable_component_by_name PAPI_enum_dev_type
#pragma GCC poison PAPI_get_dev_type_attr PAPI_get_dev_attr

#endif
