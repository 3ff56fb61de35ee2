/* PAPI's options, and its other calls that reach into the event sets. */
#include "lib/papi/papi.h"

int PAPI_set_domain(int domain)
{
	return PAPI_set_cmp_domain(domain, 0);
}

int PAPI_set_granularity(int granularity)
{
	if (granularity < PAPI_GRN_MIN || granularity > PAPI_GRN_MAX)
		return papi_fail(PAPI_EINVAL, "");
	if (granularity != PAPI_GRN_THR)
		return papi_fail(PAPI_ECMP, "libpcount counts only the calling thread");
	return PAPI_OK;
}

int PAPI_set_opt(int option, PAPI_option_t *value)
{
	if (!value)
		return papi_fail(PAPI_EINVAL, "");
	switch (option) {
	case PAPI_DEFDOM:
		return PAPI_set_cmp_domain(value->defdomain.domain, value->defdomain.def_cidx);
	case PAPI_DOMAIN:
		TRY(papi_check_domain(value->domain.domain));
		return papi_change_set_domain(value->domain.eventset, value->domain.domain);
	case PAPI_DEFGRN:
	case PAPI_GRANUL:
		return PAPI_set_granularity(value->granularity.granularity);
	default:
		return papi_fail(PAPI_EINVAL, "");
	}
}

static int get_option_into(int option, PAPI_option_t *value)
{
	switch (value ? option : 0) {
	case PAPI_DOMAIN:
		return papi_get_set_domain(value->domain.eventset, &value->domain.domain);
	case PAPI_GRANUL:
		value->granularity.granularity = PAPI_GRN_THR;
		return PAPI_OK;
	case PAPI_HWINFO:
		value->hw_info = PAPI_get_hardware_info();
		return value->hw_info ? PAPI_OK : PAPI_ENOMEM;
	case PAPI_COMPONENTINFO:
		value->cmp_info = PAPI_get_component_info(0);
		return PAPI_OK;
	default:
		return papi_fail(PAPI_EINVAL, "");
	}
}

int PAPI_get_opt(int option, PAPI_option_t *value)
{
	const PAPI_hw_info_t *hardware;

	switch (option) {
	case PAPI_LIB_VERSION:
		return PAPI_VERSION;
	case PAPI_DEFDOM:
		return papi_default_domain();
	case PAPI_DEFGRN:
		return PAPI_GRN_THR;
	case PAPI_MAX_HWCTRS:
		return PAPI_num_hwctrs();
	case PAPI_MAX_MPX_CTRS:
		return PAPI_SET_EVENTS;
	case PAPI_CLOCKRATE:
	case PAPI_MAX_CPUS:
		if (!(hardware = PAPI_get_hardware_info()))
			return PAPI_ENOMEM;
		return option == PAPI_CLOCKRATE ? hardware->clock_mhz : hardware->totalcpus;
	default:
		return get_option_into(option, value);
	}
}

int PAPI_get_cmp_opt(int option, PAPI_option_t *value, int component)
{
	TRY(papi_check_component(component));
	return PAPI_get_opt(option, value);
}

int PAPI_unregister_thread(void)
{
	return papi_thread_is_counting() ? papi_fail(PAPI_EISRUN, "") : PAPI_OK;
}

void PAPI_shutdown(void)
{
	PAPI_rate_stop();
	papi_destroy_sets();
	papi_forget_settings();
}
