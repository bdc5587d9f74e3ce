/* postmortem.h: finds what every task of a dead device was doing. */
#ifndef MT_POSTMORTEM_POSTMORTEM_H
#define MT_POSTMORTEM_POSTMORTEM_H

#include "postmortem/tasks.h"
#include "postmortem/value.h"

#endif
