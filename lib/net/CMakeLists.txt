csidh_library(csidh_net SOURCES address.cpp byte_queue.cpp descriptor.cpp frame.cpp poll.cpp socket.cpp USES csidh_base)
