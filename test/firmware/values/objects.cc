#include "values.h"

namespace motor {
enum class Phase : uint8_t { idle, braking = 200 };

struct Device {
    int id = 4;
    int state = 1;
};

struct Logged {
    int lines = 6;
    int state = 2;
};

class Driver : public Device, public Logged {
  public:
    static int instances;
    static constexpr int most = 8;
    Phase phase = Phase::braking;
    int id = 5;
    int &speed;
    constexpr explicit Driver(int &initial) : speed(initial) {}
    __attribute__((noinline)) void run(int32_t word);
};

template <typename T, int N> struct Pool {
    static T spare;
    T items[N];
};
template <typename T, int N> T Pool<T, N>::spare = 21;

int speed = 1500;
int Driver::instances = 3;
Driver driver(speed);
Pool<int, 2> pool = {{11, 12}};

void Driver::run(int32_t word)
{
    static int runs = 70;
    keep(&runs);
    first_call();
    sink = word + most;
}
} // namespace motor

namespace fan {
int speed = 900;
}

namespace {
int unnamed = 17;
}

void use_objects()
{
    keep(&motor::Driver::instances);
    keep(&motor::pool);
    keep(&motor::driver);
    keep(&motor::Pool<int, 2>::spare);
    keep(&fan::speed);
    keep(&unnamed);
    motor::driver.run(given.word);
    sink = 0;
}
