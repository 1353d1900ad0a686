/* How a profile names Python's frames. */
#pragma once

#define PYTHON_IMAGE "[python]"
/* The function at offset 0 of that image. It stands for frames that could not be read. */
#define UNREAD_PYTHON "[unread Python]"
