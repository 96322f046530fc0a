pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET GLOBAL libnghttp2)

csidh_library(csidh_grpc SOURCES headers.cpp http2.cpp message.cpp USES csidh_net PkgConfig::nghttp2)

csidh_library(csidh_grpc_client SOURCES client_session.cpp USES csidh_grpc)
