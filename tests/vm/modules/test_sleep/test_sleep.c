// SPDX-License-Identifier: GPL-2.0
/*
 * Makes suspend-to-idle work in the VM: tasks freeze, devices suspend and the monotonic clock
 * stops, for about two seconds. The kernel stops its clocks only for an idle driver with a
 * deep state, which QEMU has not. And virtio's 9p does not survive a suspend, so it is left
 * running.
 */
#include <linux/cpuidle.h>
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/suspend.h>

/* The kernel takes the time asleep from the RTC, which can be a second short. */
#define SLEEP_MS 2100

static void
wake_system(struct irq_work *work)
{
	pm_system_wakeup();
}

static DEFINE_IRQ_WORK(wake, wake_system);

static int
idle(struct cpuidle_device *device, struct cpuidle_driver *driver, int index)
{
	return index;
}

static int
sleep(struct cpuidle_device *device, struct cpuidle_driver *driver, int index)
{
	mdelay(SLEEP_MS);
	irq_work_queue(&wake);
	return index;
}

/* With an owner, the module could not be unloaded. */
static struct cpuidle_driver driver = {
	.name = KBUILD_MODNAME,
	.states = { { .name = "idle", .enter = idle },
		    { .name = "sleep", .enter = idle, .enter_s2idle = sleep, .exit_latency = 1 } },
	.state_count = 2,
};

static int
keep_awake(struct device *device, void *unused)
{
	dev_pm_syscore_device(device, true);
	return device_for_each_child(device, NULL, keep_awake);
}

static int __init
test_sleep_init(void)
{
	struct pci_dev *device = NULL;

	for_each_pci_dev(device) keep_awake(&device->dev, NULL);
	return cpuidle_register(&driver, NULL);
}

static void __exit
test_sleep_exit(void)
{
	cpuidle_unregister(&driver);
}

module_init(test_sleep_init);
module_exit(test_sleep_exit);
MODULE_DESCRIPTION("Suspend-to-idle for judder's tests");
MODULE_LICENSE("GPL");
