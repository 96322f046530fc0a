foreach(folder common doctor csidhctl load bench windows)
  add_subdirectory(${folder})
endforeach()
