/* PAPI's simple calls, implemented with libpcount. See libpcount(3). */
#ifndef PCOUNT_COMPAT_PAPI_H
#define PCOUNT_COMPAT_PAPI_H

#include <errno.h>
#include <string.h>

#include "../../pcount.h"

#define PAPI_OK 0
#define PAPI_EINVAL (-1)
#define PAPI_ENOMEM (-2)
#define PAPI_ESYS (-3)
#define PAPI_ENOEVNT (-7)
#define PAPI_ECNFLCT (-8)
#define PAPI_ENOTRUN (-9)
#define PAPI_EISRUN (-10)
#define PAPI_EPERM (-15)

typedef long long long_long;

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

#define PCOUNT_PAPI_CODE(name) PAPI_##name,
#define PCOUNT_PAPI_NAME(name) "PAPI_" #name ":u",

/* The codes are negative like PAPI's, but their values differ from PAPI's. */
enum { PCOUNT_PAPI_BEFORE = -1000, PCOUNT_PAPI_PRESETS(PCOUNT_PAPI_CODE) PCOUNT_PAPI_AFTER };
enum { PCOUNT_PAPI_MAX_EVENTS = 32 };

/* The symbol is weak, so that all source files of a program share one variable. */
extern __thread struct pcount *pcount_papi_running;
__attribute__((weak)) __thread struct pcount *pcount_papi_running;

static __inline__ int pcount_papi_code(int outcome)
{
	switch (-outcome) {
	case 0:
		return PAPI_OK;
	case ENOMEM:
		return PAPI_ENOMEM;
	case EACCES:
		return PAPI_EPERM;
	case EINVAL:
	case ENOENT:
	case EOPNOTSUPP:
		return PAPI_ENOEVNT;
	case ENODATA:
	case EEXIST:
		return PAPI_ECNFLCT;
	default:
		return PAPI_ESYS;
	}
}

static __inline__ int PAPI_num_counters(void)
{
	return pcount_hardware_counters();
}

/* Counts user mode only, as PAPI does. */
static __inline__ int PAPI_start_counters(const int *events, int count)
{
	static const char *const names[] = {PCOUNT_PAPI_PRESETS(PCOUNT_PAPI_NAME)};
	char list[PCOUNT_PAPI_MAX_EVENTS * sizeof ",PAPI_TOT_INS:u"];
	size_t used = 0;
	int i, outcome;

	if (pcount_papi_running)
		return PAPI_EISRUN;
	if (!events || count < 1 || count > PCOUNT_PAPI_MAX_EVENTS)
		return PAPI_EINVAL;
	for (i = 0; i < count; i++) {
		const char *name;

		if (events[i] <= PCOUNT_PAPI_BEFORE || events[i] >= PCOUNT_PAPI_AFTER)
			return PAPI_ENOEVNT;
		name = names[events[i] - PCOUNT_PAPI_BEFORE - 1];
		memcpy(list + used, name, strlen(name) + 1);
		used += strlen(name);
		list[used++] = i + 1 < count ? ',' : '\0';
	}
	outcome = pcount_open(&pcount_papi_running, list);
	return pcount_papi_code(outcome ? outcome : pcount_start(pcount_papi_running));
}

/* Reads the counters and resets them. Returns PAPI_ECNFLCT if a count is not exact. */
static __inline__ int pcount_papi_take(long long *values, int count, int adding)
{
	uint64_t counts[PCOUNT_PAPI_MAX_EVENTS] = {0};
	int i, outcome;

	if (!pcount_papi_running)
		return PAPI_ENOTRUN;
	if (!values || count < (int)pcount_size(pcount_papi_running))
		return PAPI_EINVAL;
	outcome = pcount_read(pcount_papi_running, counts, PCOUNT_PAPI_MAX_EVENTS);
	for (i = 0; i < (int)pcount_size(pcount_papi_running); i++)
		values[i] = (long long)counts[i] + (adding ? values[i] : 0);
	pcount_reset(pcount_papi_running);
	return pcount_papi_code(outcome);
}

static __inline__ int PAPI_read_counters(long long *values, int count)
{
	return pcount_papi_take(values, count, 0);
}

static __inline__ int PAPI_accum_counters(long long *values, int count)
{
	return pcount_papi_take(values, count, 1);
}

static __inline__ int PAPI_stop_counters(long long *values, int count)
{
	int code;

	if (!pcount_papi_running)
		return PAPI_ENOTRUN;
	pcount_stop(pcount_papi_running);
	code = values ? pcount_papi_take(values, count, 0) : PAPI_OK;
	pcount_close(pcount_papi_running);
	pcount_papi_running = NULL;
	return code;
}

static __inline__ int PAPI_hl_region_begin(const char *name)
{
	PCOUNT_BEGIN(name);
	return PAPI_OK;
}

static __inline__ int PAPI_hl_region_end(const char *name)
{
	PCOUNT_END(name);
	return PAPI_OK;
}

static __inline__ int PAPI_hl_stop(void)
{
	return PAPI_OK;
}

static __inline__ const char *PAPI_strerror(int code)
{
	switch (code) {
	case PAPI_OK:
		return "no error";
	case PAPI_EINVAL:
		return "an argument is out of range";
	case PAPI_ENOTRUN:
		return "the counters have not been started";
	case PAPI_EISRUN:
		return "the counters have been started already";
	default:
		return *pcount_error() ? pcount_error() : "no such event";
	}
}

#endif
