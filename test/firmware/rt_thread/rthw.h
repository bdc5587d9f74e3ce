/* A mock of RT-Thread's interface to the processor. */
long rt_hw_interrupt_disable(void);
void rt_hw_interrupt_enable(long state);
