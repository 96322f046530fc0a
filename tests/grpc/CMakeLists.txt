csidh_tests(grpc_tests SOURCES client_session_test.cpp headers_test.cpp USES csidh_grpc_client)
