<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>cbir_nav</name>
  <version>0.1.0</version>
  <description>Camera localization against geo-tagged pictures, walkable ground and obstacles.</description>
  <maintainer email="maintainers@cbir-nav.example">cbir_nav maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>rclpy</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
