add_test(NAME layers COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_layers.py)
add_test(NAME layers.collector COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_collector_layers.py)
